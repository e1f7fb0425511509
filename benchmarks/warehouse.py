"""The whole product on the simulated retailer, through its commands.

python -m benchmarks.warehouse build/large --customers 1000000 --actions 100 --linear
python -m benchmarks.warehouse build/wide --customers 100000 --actions 1 --categories 2000
python -m benchmarks.warehouse build/load --csv-lines 22000000
"""

import argparse
import json
import subprocess
import sys
import time
from datetime import timedelta
from multiprocessing import get_context
from pathlib import Path

import duckdb

from benchmarks.speed import LINEAR
from examples.simulated_retailer.simulate import AS_OF, WINDOW_DAYS, Retailer, spec
from liftmart.cli.project import open_catalog
from liftmart.cli.scaffold import scaffold

CHECKS = ("days", "snapshots", "measures", "check_results", "gate")
LINES = """
    select hash(i) % 1000000 as customer_id,
        timestamp '2022-01-01' + to_seconds(3 * i) as occurred_at,
        (hash(i, 1) % 20000) / 100 as amount, 'aisle_' || hash(i, 2) % 300 as category
    from range($lines) as lines (i)
"""


def timed(project: Path, label: str, program: str, *words: str) -> float:
    started = time.perf_counter()
    with (project / "commands.log").open("a") as log:
        command = [Path(sys.executable).with_name(program), *words]
        subprocess.run(command, cwd=project, check=True, stdout=log)
    print(f"{label:<40}{(seconds := time.perf_counter() - started):8.1f} s", flush=True)
    return seconds


def simulate(project: Path, args: argparse.Namespace) -> None:
    spark = open_catalog(project, None).spark
    sizes = args.customers, args.actions, 0, args.orders_a_year, args.categories
    shop = Retailer(spark, *sizes, n_windows=args.windows)
    shop.takings().cache()  # three tables are made from it
    for name, frame in shop.tables().items():
        frame.write.parquet(str(project / "files" / name), "overwrite")


def build(project: Path, args: argparse.Namespace) -> None:
    if not (project / "files" / "planted_effects").exists():
        process = get_context("spawn").Process(target=simulate, args=(project, args))
        process.start()
        process.join()
    for name in ("transactions", "events", "customers"):
        timed(project, f"load {name} from Parquet", "liftmart", "load", name, f"files/{name}")
    keys = spec() | {"model_stages": LINEAR if args.linear else []}
    if args.pooled:
        first = AS_OF - timedelta(WINDOW_DAYS * (args.windows - 1))
        keys |= {"as_of": {"from": str(first), "until": str(AS_OF)}, "horizon_days": 365}
    (project / "specs" / "retailer.json").write_text(json.dumps(keys))
    whole = timed(project, "dbt build", "dbt", "build", "--threads", "1")
    results = json.loads((project / "target" / "run_results.json").read_text())["results"]
    seconds = {node["unique_id"].split(".")[2]: node["execution_time"] for node in results}
    for name in (name for name in seconds if seconds[name] > 0.01 * whole):
        print(f"  {name:<38}{seconds[name]:8.1f} s")
    checks = sum(spent for name, spent in seconds.items() if name.endswith(CHECKS))
    tests = sum(node["execution_time"] for node in results if node["unique_id"].startswith("test."))
    print(f"  the data checks took {checks / whole:.1%} of it, and dbt's tests {tests / whole:.1%}")
    timed(project, "dbt run, with nothing changed", "dbt", "run")
    timed(project, "sql: att", "liftmart", "sql", "select * from att")
    query = "select count(*), count(distinct action), avg(effect), max(customer_id) from htt"
    timed(project, "sql: a scan of htt", "liftmart", "sql", query)
    timed(project, "report", "liftmart", "report")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path)
    parser.add_argument("--customers", type=int, default=100_000)
    parser.add_argument("--actions", type=int, default=10)
    parser.add_argument("--orders-a-year", type=float, default=16)
    parser.add_argument("--categories", type=int, default=50)
    parser.add_argument("--windows", type=int, default=1, help="Over which the offers are taken.")
    parser.add_argument("--pooled", action="store_true", help="Use them all, not just the last.")
    parser.add_argument("--linear", action="store_true", help="Ridge and logistic, not auto.")
    parser.add_argument("--csv-lines", type=int, help="Time only the load of a CSV file.")
    args = parser.parse_args()
    scaffold(project := args.project.resolve())
    if not args.csv_lines:
        return build(project, args)
    duckdb.sql(LINES, params={"lines": args.csv_lines}).write_csv(
        str(file := project / "lines.csv")
    )
    label = f"load {file.stat().st_size / 1e9:.2f} GB of CSV"
    timed(project, label, "liftmart", "load", "transactions", file.name)


if __name__ == "__main__":
    main()
