"""From a Parquet table to the ATT, for 1 and for many actions, beside DoubleML.

    python -m benchmarks.speed --rows 1000000 --features 200 --actions 50

Both use ridge and logistic regression on three folds, and every core. liftmart's time includes
packing and its choice of penalties; DoubleML is given fixed ones. Spark is already started.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from pyspark.sql import SparkSession
from scipy.special import expit
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.preprocessing import scale

import liftmart
from benchmarks.peers import doubleml_att
from liftmart.warehouse.session import open_session

EFFECT = 2.0
FILE_ROWS = 100_000
LINEAR = [
    {"stage": "outcome_model", "algorithm": "ridge"},
    {"stage": "propensity_model", "algorithm": "logistic"},
    {"stage": "heterogeneity", "method": "none"},
]


def write_customers(folder: Path, rows: int, features: int, actions: int) -> None:
    """Skewed, half zeros and correlated. Every action adds EFFECT, and 2% to 15% take each."""
    rng = np.random.default_rng(0)
    loadings = rng.normal(size=(5, features)) / np.sqrt(5)
    on_outcome = rng.normal(size=features) * (rng.random(features) < 0.3)
    on_actions = 0.03 * (
        rng.normal(size=(features, actions)) * (rng.random((features, actions)) < 0.2)
        + on_outcome[:, None]
    )
    on_actions *= np.sqrt(200 / features)
    intercepts = rng.uniform(-3.8, -1.8, actions)
    folder.mkdir()
    for first in range(0, rows, FILE_ROWS):
        n = min(FILE_ROWS, rows - first)
        latent = 0.6 * rng.normal(size=(n, 5)) @ loadings + 0.8 * rng.normal(size=(n, features))
        x = np.where(latent > 0, np.exp(0.7 * latent), 0).round(2)
        took = rng.random((n, actions)) < expit(intercepts + (x - 0.95) @ on_actions)
        y = x @ on_outcome + EFFECT * took.sum(axis=1) + rng.normal(0, 5, n)
        columns = [
            pd.DataFrame(x).add_prefix("x"),
            pd.DataFrame(took.astype(np.int32)).add_prefix("d"),
        ]
        pd.concat(columns, axis=1).assign(id=np.arange(first, first + n), y=y).to_parquet(
            folder / f"{first}.parquet"
        )


def time_liftmart(spark: SparkSession, folder: Path, actions: int) -> tuple[float, list[float]]:
    started = time.perf_counter()
    spec = {
        "analysis_name": "speed",
        "id_column": "id",
        "target_column": "y",
        "treatment_column": [f"d{j}" for j in range(actions)],
        "features": ["x*"],
        "model_stages": LINEAR,
    }
    rows = liftmart.estimate(spark.read.parquet(str(folder)), spec).att.collect()
    return time.perf_counter() - started, [row["estimate"] for row in rows]


def time_doubleml(folder: Path, actions: int) -> tuple[list[float], list[float]]:
    """The seconds elapsed after each action, and its estimate. The table is read once."""
    started, elapsed, estimates = time.perf_counter(), [], []
    table = pd.read_parquet(folder)
    x = scale(table.filter(regex="^x").to_numpy())
    for j in range(actions):
        learners = (Ridge(), LogisticRegression())
        estimates.append(
            doubleml_att(x, table[f"d{j}"].to_numpy(), table["y"].to_numpy(), learners)[0]
        )
        elapsed.append(time.perf_counter() - started)
    return elapsed, estimates


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--features", type=int, default=200)
    parser.add_argument("--actions", type=int, default=50)
    parser.add_argument(
        "--peer-actions", type=int, default=3, help="DoubleML is extrapolated from these."
    )
    args = parser.parse_args()

    def report(tool: str, actions: int, seconds: float, estimates: list[float]) -> None:
        error = np.abs(np.array(estimates) - EFFECT).mean()
        print(
            f"{tool:<26}{actions:>4} actions {seconds:8.1f} s   mean error {error:.3f}", flush=True
        )

    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        folder, warm_up = Path(scratch, "customers"), Path(scratch, "warm_up")
        write_customers(folder, args.rows, args.features, args.actions)
        write_customers(warm_up, 50_000, args.features, 1)
        spark = open_session(Path(scratch), {}, print)
        time_liftmart(spark, warm_up, 1)
        for actions in (1, args.actions):
            report("liftmart", actions, *time_liftmart(spark, folder, actions))
        spark.stop()
        if args.peer_actions > 1:
            elapsed, estimates = time_doubleml(folder, args.peer_actions)
            report("DoubleML", 1, elapsed[0], estimates[:1])
            each = (elapsed[-1] - elapsed[0]) / (len(elapsed) - 1)
            report(
                "DoubleML, extrapolated",
                args.actions,
                elapsed[0] + each * (args.actions - 1),
                estimates,
            )


if __name__ == "__main__":
    main()
