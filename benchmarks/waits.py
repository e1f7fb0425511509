"""What a user of a small project waits for, command by command.

    python -m benchmarks.waits sipp1991.csv build/waits [--bin OTHER_VENV/bin]

The file is the 401(k) table of Chernozhukov et al. With --bin, another release is timed.
Each part has a new project, and its build follows its load at once.
"""

import argparse
import json
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

FEATURES = ["age", "inc", "educ", "fsize", "marr", "twoearn", "db", "pira", "hown"]
SAVINGS = {
    "table": "savings",
    "treatment_column": "e401",
    "target_column": "net_tfa",
    "features": FEATURES,
}
MAILING = {
    "lookback_days": 180,
    "horizon_days": 90,
    "actions": [{"event": "mailed", "occurrence": "any"}],
}
CUSTOMERS, DAYS = 2_500, 730


@dataclass(frozen=True)
class Project:
    programs: Path
    folder: Path

    def run(self, program: str, *words: object) -> int:
        command = [self.programs / program, *map(str, words)]
        return subprocess.run(command, cwd=self.folder, capture_output=True).returncode

    def time(self, label: str, program: str, *words: object, fails: bool = False) -> None:
        started = time.perf_counter()
        assert bool(self.run(program, *words)) == fails, label
        print(f"{label:<32}{time.perf_counter() - started:6.1f} s", flush=True)

    def start(self, tables: dict[str, Path], specs: list[dict[str, Any]]) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir(parents=True)
        self.run("liftmart", "init", ".")
        for i, spec in enumerate(specs):
            text = json.dumps(spec | {"analysis_name": f"analysis_{i}"})
            (self.folder / "specs" / f"{i}.json").write_text(text)
        for name, file in tables.items():
            self.time(f"load {name}", "liftmart", "load", name, file)


def logs(folder: Path) -> dict[str, Path]:
    rng, start = np.random.default_rng(0), pd.Timestamp("2022-01-01")

    def rows(counts: np.ndarray, **columns: object) -> pd.DataFrame:
        days = pd.to_timedelta(rng.uniform(0, DAYS, counts.sum()), "D").round("s")
        who = np.repeat(np.arange(CUSTOMERS), counts)
        return pd.DataFrame({"customer_id": who, "occurred_at": start + days, **columns})

    orders = rng.poisson(rng.gamma(3, 15, CUSTOMERS))
    tables = {
        "transactions": rows(orders, amount=rng.gamma(2, 20, orders.sum()).round(2)),
        "events": rows(rng.poisson(3, CUSTOMERS), event_name="mailed"),
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, table in tables.items():
        table.to_parquet(folder / f"{name}.parquet")
    return {name: folder / f"{name}.parquet" for name in tables}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--bin", type=Path, default=Path(sys.executable).parent)
    parser.add_argument("--parts", nargs="+", default=["one", "specs", "dates"])
    args = parser.parse_args()
    project, savings = (
        Project(args.bin, args.out.resolve() / "project"),
        {"savings": args.table.resolve()},
    )
    if "one" in args.parts:
        project.start(savings, [SAVINGS])
        project.time("dbt build", "dbt", "build")
        project.time("again, with nothing changed", "dbt", "build")
        project.time("liftmart sql", "liftmart", "sql", "select * from att")
        project.time("liftmart report", "liftmart", "report")
        spec = project.folder / "specs" / "0.json"
        spec.write_text(json.dumps(SAVINGS | {"analysis_name": "a", "features": FEATURES[1:]}))
        project.time("dbt build of a changed spec", "dbt", "build")
        spec.write_text('{"tabel": "savings"}')
        project.time("liftmart check of a faulty spec", "liftmart", "check", fails=True)
    if "specs" in args.parts:
        project.start(savings, [SAVINGS | {"cross_fitting": {"seed": i}} for i in range(10)])
        project.time("dbt build of 10 specs", "dbt", "build")
    for count in (1, 12) if "dates" in args.parts else ():
        dates = pd.date_range("2022-08-01", periods=count, freq="MS").strftime("%Y-%m-%d")
        project.start(logs(args.out.resolve()), [MAILING | {"as_of": list(dates)}])
        project.time(f"dbt build of {count} as_of", "dbt", "build")
    project.run("liftmart", "stop")


if __name__ == "__main__":
    main()
