"""From a table to results, beside DoubleML, dml-rs and Spark MLlib.

    python -m benchmarks.speed --out build/speed

Each measurement has a process of its own, and every core. Spark is started before the clock is,
and a table for work in process is read before it. The first call includes its imports. Finished
measurements are kept in the folder, so an interrupted run carries on. Install dml-rs first, and
OpenBLAS, or MLlib is not at its best.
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
    where: str = (
        "process"  # or a session: "liftmart's", "own", which has Spark's defaults, "cluster"
    )


OURS = "liftmart's"
WORK = [
    Work("DoubleML", TALL, 50),
    Work("dml-rs", TALL),
    *(
        Work("liftmart", TALL, n, where=where)
        for where in ("process", "own", OURS)
        for n in (1, 50)
    ),
    Work("MLlib", TALL, 50, where=OURS),
    Work("MLlib", TALL, heterogeneity="pca_kmeans", where=OURS),
    Work("MLlib", WIDE, heterogeneity="pca_kmeans", where=OURS),
    Work("DoubleML", TALL, 10, "auto"),
    Work("DoubleML", COUNTS, 20),
    Work("liftmart", TALL, heterogeneity="pca_kmeans", where=OURS),
    Work("liftmart", WIDE, heterogeneity="pca_kmeans", where=OURS),
    *(Work("liftmart", TALL, n, "auto", where=OURS) for n in (1, 10)),
    *(Work("liftmart", WIDE, n, where=OURS) for n in (1, 200)),
    *(Work("liftmart", COUNTS, n, where=where) for where in ("process", OURS) for n in (1, 20)),
    *(Work("liftmart", Shape(n, 200, 1), where="cluster") for n in (1_000_000, 10_000_000)),
]

# Each tool yields its estimates as it finishes them.
Estimates = Iterator[list[float]]


def _liftmart(work: Work, table: Any) -> Estimates:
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
    result = liftmart.estimate(table, spec)
    if work.where == "process":
        yield list(result.att["estimate"])
        return
    if work.heterogeneity != "none":
        result.htt.selectExpr("avg(effect)").first()
    yield [row["estimate"] for row in result.att.collect()]


def _mllib(work: Work, table: Any) -> Estimates:
    from benchmarks.mllib import Pipeline

    actions = min(work.actions, PEER_ACTIONS)
    pipeline = Pipeline(table, actions)
    for action in range(actions):
        residuals = pipeline.residuals(action)
        if work.heterogeneity != "none":
            pipeline.customer_effects(residuals)
        yield [pipeline.att(residuals)]
    table.sparkSession.catalog.clearCache()


def _doubleml(work: Work, rows: pd.DataFrame) -> Estimates:
    from lightgbm import LGBMClassifier, LGBMRegressor
    from sklearn.linear_model import LogisticRegression, Ridge
    from sklearn.preprocessing import scale

    from benchmarks.peers import doubleml_att

    x = scale(rows.filter(regex="^x").to_numpy())
    learners: tuple[Any, Any] = (Ridge(), LogisticRegression())
    if work.learners == "auto":
        learners = tuple(kind(verbose=-1, max_bin=63) for kind in (LGBMRegressor, LGBMClassifier))
    for action in range(min(work.actions, PEER_ACTIONS)):
        yield [doubleml_att(x, rows[f"d{action}"].to_numpy(), rows["y"].to_numpy(), learners)[0]]


def _dml_rs(work: Work, rows: pd.DataFrame) -> Estimates:
    import dml_rs

    x, y = rows.filter(regex="^x").to_numpy(), rows["y"].to_numpy()
    for action in range(min(work.actions, PEER_ACTIONS)):
        model = dml_rs.IRM(dml_rs.Ols(), dml_rs.LogisticRegression(), "ATTE", 0.001, n_folds=3)
        yield list(model.fit(x, y, rows[f"d{action}"].to_numpy(float)).summary["coef"])


TOOLS: dict[str, Callable[[Work, Any], Estimates]] = {
    "liftmart": _liftmart,
    "MLlib": _mllib,
    "DoubleML": _doubleml,
    "dml-rs": _dml_rs,
}


def _driver_jvm_megabytes() -> float:
    jvms = [child for child in psutil.Process().children() if child.name() == "java"]
    return sum(jvm.memory_info().rss for jvm in jvms) / 1e6


def _session(work: Work, out: Path) -> SparkSession:
    if work.where == "own":
        return SparkSession.builder.config("spark.ui.enabled", "false").getOrCreate()
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # for the JVM: one thread for each task
    os.environ.update(
        SPARK_HOME=pyspark.__path__[0], SPARK_SCALA_VERSION="2.13", LIFTMART_WARM_MINUTES="0"
    )
    cluster = SMALL_EXECUTORS | {"spark.liftmart.scratch": f"file:{out}/scratch"}
    local = {"spark.driver.memory": "2g"} if work.tool == "liftmart" else {}
    return open_session(out, cluster if work.where == "cluster" else local, print)


def _call(work: Work, table: Callable[[], Any]) -> tuple[float, float, float]:
    """The seconds for one action and for all, and the mean error."""
    started, elapsed, estimates = time.perf_counter(), [], []
    for found in TOOLS[work.tool](work, table()):
        elapsed.append(time.perf_counter() - started)
        estimates += found
    further = np.diff(elapsed).mean() * (work.actions - len(elapsed)) if len(elapsed) > 1 else 0
    return elapsed[0], elapsed[-1] + further, np.abs(np.array(estimates) - EFFECT).mean()


def measure(work: Work, out: Path) -> dict[str, Any]:
    path, started = work.shape.table(out), time.perf_counter()
    source = pd.read_parquet(path) if work.where == "process" else _session(work, out)
    before = time.perf_counter() - started

    def table() -> Any:
        return source if work.where == "process" else source.read.parquet(str(path))

    one_action, first, error = _call(work, table)
    return {
        "before_the_clock": before,
        "first_call": first,
        "its_first_action": one_action,
        "later_call": _call(work, table)[1] if work.tool == "liftmart" else None,
        "error": error,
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
