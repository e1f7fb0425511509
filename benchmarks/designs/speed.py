"""From a table to the result, beside diff-diff and DoubleML. Each runs in a process of its own.

    python -m benchmarks.designs.speed
    python -m benchmarks.designs.speed --spark 100000 1000000

The second form times a panel of so many units on Spark, and gives the driver's peak memory.
"""

import argparse
import multiprocessing
import resource
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

import liftmart
from benchmarks.designs.scenarios import PANEL, Case, discount, offer, panel

LINEAR = [
    {"stage": "outcome_model", "algorithm": "ridge"},
    {"stage": "propensity_model", "algorithm": "logistic"},
]
UNITS_IN_A_FILE = 20_000
staggered = partial(panel, periods=24, starts=tuple(range(8, 20)), width=20, growth=0.1)
TABLES: dict[str, Callable[..., Case]] = {
    "panel": partial(staggered, n=200_000),
    "instrument": partial(offer, n=1_000_000, width=200),
    "dose": partial(discount, n=1_000_000, width=200),
}


def timed(table: str, tool: str) -> str:
    case = TABLES[table](np.random.default_rng(0))
    if tool in ("linear", "auto"):
        spec = case.keys | {"target_column": "y", "model_stages": LINEAR * (tool == "linear")}
        start = time.perf_counter()
        estimate = liftmart.estimate(case.table, spec).att["estimate"][0]
    else:
        from benchmarks.designs.peers import run_peer

        start = time.perf_counter()
        estimate = run_peer(tool, case)[0]
    return f"{time.perf_counter() - start:.1f} s, {estimate:.3f} for {case.truth:.3f}"


def write_panel(folder: Path, units: int) -> None:
    for part in range(units // UNITS_IN_A_FILE):
        table = staggered(np.random.default_rng(part), UNITS_IN_A_FILE).table
        table["unit"] += part * UNITS_IN_A_FILE
        table.astype({f"x{j}": "float32" for j in range(20)}).to_parquet(folder / f"{part}.parquet")


def on_spark(folder: Path) -> str:
    from liftmart.session.opening import open_session

    spark = open_session(folder.parent, {"spark.driver.memory": "2g"}, print)
    spec = PANEL | {"target_column": "y", "model_stages": LINEAR}
    start = time.perf_counter()
    (row,) = liftmart.estimate(spark.read.parquet(str(folder)), spec).att.collect()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return (
        f"{time.perf_counter() - start:.1f} s, {row['estimate']:.3f}, Python driver {peak:.0f} MB"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--spark", type=int, nargs="*", default=[])
    parser.add_argument("--only", default="", help="A part of a table's or a tool's name.")
    given = parser.parse_args()
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for units in given.spark:
            with tempfile.TemporaryDirectory() as home:
                (folder := Path(home) / "panel").mkdir()
                pool.apply(write_panel, (folder, units))
                print(f"{units:,} units:", pool.apply(on_spark, (folder,)), flush=True)
        for table in [] if given.spark else TABLES:
            peers = (
                ["diff-diff"] if table == "panel" else ["DoubleML, linear", "DoubleML, LightGBM"]
            )
            for tool in ("linear", "auto", *peers):
                if given.only in (name := f"{table} | {tool}"):
                    print(f"{name}:", pool.apply(timed, (table, tool)), flush=True)


if __name__ == "__main__":
    main()
