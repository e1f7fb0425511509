"""From a Parquet table to results, beside DoubleML and Spark MLlib.

    python -m benchmarks.speed --out build/speed

Each measurement has a process of its own, and every core. Spark is started, and warmed by the
same work on a small table, before the clock is. Finished measurements are kept in the folder, so
an interrupted run carries on. Install OpenBLAS first, or MLlib is not at its best.
"""

import argparse
import json
import multiprocessing
import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import psutil
import pyspark
from pyspark.sql import SparkSession

import liftmart
from benchmarks.customers import EFFECT, Shape
from liftmart.session.opening import open_session

LINEAR = [
    {"stage": "outcome_model", "algorithm": "ridge"},
    {"stage": "propensity_model", "algorithm": "logistic"},
]
PEER_ACTIONS = 3  # a peer's time for more is extrapolated from these
TALL, WIDE = Shape(1_000_000, 200, 50), Shape(200_000, 2_000, 200)
COUNTS = Shape(400_000, 500, 20, counts=True)
SMALL_EXECUTORS = {"spark.master": "local-cluster[2,1,1024]", "spark.driver.memory": "1g"}


class Work(NamedTuple):
    tool: str
    shape: Shape
    actions: int = 1
    learners: str = "linear"
    heterogeneity: str = "none"
    on_cluster: bool = False


WORK = [
    Work("DoubleML", TALL, 50),
    Work("MLlib", TALL, 50),
    Work("MLlib", TALL, heterogeneity="pca_kmeans"),
    Work("MLlib", WIDE, heterogeneity="pca_kmeans"),
    Work("DoubleML", TALL, 10, "auto"),
    Work("DoubleML", COUNTS, 20),
    Work("liftmart", TALL),
    Work("liftmart", TALL, 50),
    Work("liftmart", TALL, heterogeneity="pca_kmeans"),
    Work("liftmart", WIDE, heterogeneity="pca_kmeans"),
    Work("liftmart", TALL, 1, "auto"),
    Work("liftmart", TALL, 10, "auto"),
    Work("liftmart", WIDE),
    Work("liftmart", WIDE, 200),
    Work("liftmart", COUNTS),
    Work("liftmart", COUNTS, 20),
    Work("liftmart", Shape(1_000_000, 200, 1), on_cluster=True),
    Work("liftmart", Shape(10_000_000, 200, 1), on_cluster=True),
]

# Each tool yields its estimates as it finishes them.
Estimates = Iterator[list[float]]


def _liftmart(work: Work, table: Path, spark: SparkSession) -> Estimates:
    stages = [{"stage": "heterogeneity", "method": work.heterogeneity}]
    spec = {
        "analysis_name": "speed",
        "id_column": "id",
        "target_column": "y",
        "treatment_column": [f"d{j}" for j in range(work.actions)],
        "features": ["x*"],
        "model_stages": stages + (LINEAR if work.learners == "linear" else []),
        "cross_fitting": {"repeats": 1},
    }
    result = liftmart.estimate(spark.read.parquet(str(table)), spec)
    if work.heterogeneity != "none":
        result.htt.selectExpr("avg(effect)").first()
    yield [row["estimate"] for row in result.att.collect()]


def _mllib(work: Work, table: Path, spark: SparkSession) -> Estimates:
    from benchmarks.mllib import Pipeline

    actions = min(work.actions, PEER_ACTIONS)
    pipeline = Pipeline(spark.read.parquet(str(table)), actions)
    for action in range(actions):
        residuals = pipeline.residuals(action)
        if work.heterogeneity != "none":
            pipeline.customer_effects(residuals)
        yield [pipeline.att(residuals)]
    spark.catalog.clearCache()


def _doubleml(work: Work, table: Path, _: None) -> Estimates:
    from lightgbm import LGBMClassifier, LGBMRegressor
    from sklearn.linear_model import LogisticRegression, Ridge
    from sklearn.preprocessing import scale

    from benchmarks.peers import doubleml_att

    rows = pd.read_parquet(table)
    x = scale(rows.filter(regex="^x").to_numpy())
    learners: tuple[Any, Any] = (Ridge(), LogisticRegression())
    if work.learners == "auto":
        learners = tuple(kind(verbose=-1, max_bin=63) for kind in (LGBMRegressor, LGBMClassifier))
    for action in range(min(work.actions, PEER_ACTIONS)):
        yield [doubleml_att(x, rows[f"d{action}"].to_numpy(), rows["y"].to_numpy(), learners)[0]]


TOOLS: dict[str, Callable[[Work, Path, Any], Estimates]] = {
    "liftmart": _liftmart,
    "MLlib": _mllib,
    "DoubleML": _doubleml,
}


def _driver_jvm_megabytes() -> float:
    jvms = [child for child in psutil.Process().children() if child.name() == "java"]
    return sum(jvm.memory_info().rss for jvm in jvms) / 1e6


def measure(work: Work, out: Path) -> dict[str, Any]:
    table, tool, spark = work.shape.table(out), TOOLS[work.tool], None
    if work.tool != "DoubleML":
        os.environ["OPENBLAS_NUM_THREADS"] = "1"  # for the JVM: one thread for each task
        os.environ.update(SPARK_HOME=pyspark.__path__[0], SPARK_SCALA_VERSION="2.13")
        cluster = SMALL_EXECUTORS | {"spark.liftmart.scratch": f"file:{out}/scratch"}
        local = {"spark.driver.memory": "2g"} if work.tool == "liftmart" else {}
        spark = open_session(out, cluster if work.on_cluster else local, print)
        small = Shape(40_000, 200, 1).table(out)
        list(tool(work._replace(actions=1), small, spark))
    started, elapsed, estimates = time.perf_counter(), [], []
    for found in tool(work, table, spark):
        elapsed.append(time.perf_counter() - started)
        estimates += found
    further = np.diff(elapsed).mean() * (work.actions - len(elapsed)) if len(elapsed) > 1 else 0
    return {
        "seconds": elapsed[-1] + further,
        "error": np.abs(np.array(estimates) - EFFECT).mean(),
        "first_seconds": elapsed[0],
        "first_error": abs(estimates[0] - EFFECT),
        "python_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3,
        "jvm_mb": _driver_jvm_megabytes(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("build/speed"))
    parser.add_argument("--rows", type=int, nargs="+", default=range(len(WORK)))
    parser.add_argument("--in-this-process", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    out, table = args.out.resolve(), []
    for row in args.rows:
        work, saved = WORK[row], out / f"{row}.json"
        if args.in_this_process:
            saved.write_text(json.dumps(measure(work, out)))
            return
        if not saved.exists():
            # Apart, since a child inherits this process's peak memory as its own.
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                pool.apply(work.shape.table, [out])
            child = ["-m", "benchmarks.speed", "--in-this-process", "--rows", str(row)]
            subprocess.run([sys.executable, *child, "--out", out], check=True)
        shape = f"{work.shape.rows:,} x {work.shape.features:,}"
        table.append(work._asdict() | {"shape": shape} | json.loads(saved.read_text()))
    print(pd.DataFrame(table, args.rows).round(3).to_string())


if __name__ == "__main__":
    main()
