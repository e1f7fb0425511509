"""How much a list adds to a first build, and the most memory that dbt's process has used so far.

python -m benchmarks.customer_effects.overhead build/overhead --customers 250000 1000000
"""

import argparse
import json
import resource
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks.waits import Project

ACTIONS = [f"offer_{number}" for number in range(5)]
SPEC = {"table": "shop", "id_column": "id", "treatment_column": ACTIONS, "target_column": "y"}


def write_table(file: Path, n: int) -> None:
    rng = np.random.default_rng(0)
    x = rng.normal(size=(n, 30)).astype(np.float32)
    took = rng.random((n, 5)) < expit(x[:, :5] / 2 - 2)
    y = x[:, :10].sum(axis=1) + (took * (1 + x[:, 10:15])).sum(axis=1) + 3 * rng.normal(size=n)
    table = pd.DataFrame(x).add_prefix("x").assign(id=np.arange(n), y=y)
    table.join(pd.DataFrame(took, columns=ACTIONS)).to_parquet(file)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--customers", type=int, nargs="+", default=[1_000_000])
    given = parser.parse_args()
    (out := given.out.resolve()).mkdir(parents=True, exist_ok=True)
    project = Project(Path(sys.executable).parent, out / "project")
    for n in given.customers:
        write_table(file := out / "shop.parquet", n)
        for more in ({}, {"targeting": {"cost": 1, "budget": n / 4}}):
            project.start({}, [SPEC | more])
            project.run("liftmart", "load", "shop", file)
            project.time(f"{n:,} {json.dumps(list(more))}", "liftmart", "build")
            project.run("liftmart", "stop")
            print(f"  {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024:.0f} MB")


if __name__ == "__main__":
    main()
