"""Bias, error and coverage over simulated studies, beside DoubleML.

    python -m benchmarks.accuracy --out build/accuracy

Finished scenarios are kept in the folder, so an interrupted run carries on.
"""

import argparse
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks import peers
from benchmarks.scenarios import SCENARIOS, World, draw, population_att
from liftmart.arrays import Array

Replication = Callable[[World, Array, Array, int], dict[str, float]]


def _liftmart(world: World, took: Array, y: Array, seed: int) -> dict[str, float]:
    from benchmarks.arrays import analyse_arrays

    keys = {"model_stages": [{"stage": "heterogeneity", "method": "none"}]}
    row = analyse_arrays(world.x, took, y, keys, world.cluster, 1 + len(y) // 50_000).headline
    wanted = ("estimate", "std_error", "ci_low", "ci_high", "variance_floored")
    return {key: row[key] for key in wanted}


def _doubleml(learners: Callable[[], tuple[object, object]]) -> Replication:
    def replicate(world: World, took: Array, y: Array, seed: int) -> dict[str, float]:
        np.random.seed(seed)  # noqa: NPY002  DoubleML draws its folds from the global generator.
        estimate, error = peers.doubleml_att(world.x, took, y, learners(), world.cluster)
        low, high = estimate - 1.96 * error, estimate + 1.96 * error
        return {"estimate": estimate, "std_error": error, "ci_low": low, "ci_high": high}

    return replicate


TOOLS: dict[str, Replication] = {
    "liftmart": _liftmart,
    "doubleml_linear": _doubleml(peers.linear_learners),
    "doubleml_lightgbm": _doubleml(peers.lightgbm_learners),
}


def replications(out: Path, tool: str, name: str, seeds: range, rows: int | None) -> pd.DataFrame:
    path = out / f"{tool}-{list(SCENARIOS).index(name)}-{rows}-{seeds.start}-{seeds.stop}.csv"
    if not path.exists():
        found = (TOOLS[tool](*draw(name, seed, rows), seed) for seed in seeds)
        pd.DataFrame(found).to_csv(path, index=False)
    return pd.read_csv(path)


def summary(tool: str, name: str, runs: pd.DataFrame) -> dict[str, object]:
    # liftmart reports on the takers it keeps; DoubleML keeps all of them.
    truth = population_att(name, 0.99 if tool == "liftmart" else 1.0)
    error = runs["estimate"] - truth
    return {
        "scenario": name,
        "tool": tool,
        "rmse": np.sqrt((error**2).mean()),
        "bias/se": error.mean() / runs["std_error"].mean(),
        "coverage": ((runs["ci_low"] <= truth) & (truth <= runs["ci_high"])).mean(),
        "floored": runs["variance_floored"].mean() if "variance_floored" in runs else 0.0,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("build/accuracy"))
    parser.add_argument("--replications", type=int, default=200)
    parser.add_argument("--rows", type=int, help="In place of each scenario's own number.")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--tools", nargs="+", default=list(TOOLS), choices=list(TOOLS))
    parser.add_argument("--scenarios", nargs="+", default=list(SCENARIOS), choices=list(SCENARIOS))
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    seeds = range(args.first_seed, args.first_seed + args.replications)
    with threadpool_limits(1):
        table = pd.DataFrame(
            summary(tool, name, replications(args.out, tool, name, seeds, args.rows))
            for name in args.scenarios
            for tool in args.tools
        )
    print(table.round(3).to_string(index=False))
    print("\nPooled coverage\n" + table.groupby("tool")["coverage"].mean().round(3).to_string())


if __name__ == "__main__":
    main()
