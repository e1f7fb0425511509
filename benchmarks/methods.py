"""doubly_robust, ci_dml and ci_po: their time, and their error on the simulated retailer's placebo.

    python -m benchmarks.methods build/methods

All three get linear learners, as in the paper. A method's time is its fit and its interval.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
from dbt.cli.main import dbtRunner
from threadpoolctl import threadpool_limits

from benchmarks.arrays import analyse_arrays
from benchmarks.scenarios import SCENARIOS
from benchmarks.speed import LINEAR
from examples.simulated_retailer.simulate import Retailer, spec
from liftmart.cli.output import print_table
from liftmart.cli.project import open_catalog
from liftmart.cli.scaffold import scaffold
from liftmart.designs.observational import ci_po

ROWS = 50_000
KEYS = {
    "model_stages": [*LINEAR, {"stage": "heterogeneity", "method": "none"}],
    "cross_fitting": {"repeats": 1},
}
PLACEBO = """
    select method, avg(placebo_error) as placebo_error, count_if(placebo_covers_zero) as cover_zero,
        count(placebo_error) as actions, avg(interval_width) as interval_width
    from method_comparison group by method order by method
"""


def times() -> None:
    for scenario in ("linear", "wide and linear"):
        rng = np.random.default_rng(0)
        world = SCENARIOS[scenario][1](rng, ROWS)
        took = (rng.random(ROWS) < world.propensity).astype(int)
        started = time.process_time()
        found = analyse_arrays(world.x, took, world.untreated, KEYS)
        fitted = time.process_time()
        keys = found.study.keys.model_copy(update={"ci_po": True})
        ci_po.estimate_all(found.blocks, found.study.model_copy(update={"keys": keys}), found.fits)
        print(
            f"{world.x.shape[1]} features: both closed forms {fitted - started:.2f} s,"
            f" ci_po with 100 draws {time.process_time() - fitted:.1f} s"
        )


def placebo(project: Path) -> None:
    scaffold(project)
    catalog = open_catalog(project, None)
    for name, frame in Retailer(catalog.spark, 20_000, 8).tables().items():
        catalog.replace(name, frame)
    keys = spec() | KEYS | {"placebo": True, "ci_po": {"bootstrap_draws": 20}}
    (project / "specs" / "methods.json").write_text(json.dumps(keys))
    place = ["--project-dir", str(project), "--profiles-dir", str(project)]
    if not dbtRunner().invoke(["run", "--select", "+liftmart_method_comparison", *place]).success:
        raise SystemExit(1)
    print_table(catalog.spark.sql(PLACEBO))


if __name__ == "__main__":
    placebo(Path(sys.argv[1]).resolve())
    import sklearn.linear_model  # noqa: F401  so that its import is not timed

    with threadpool_limits(1):
        times()
