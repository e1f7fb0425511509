"""Customer effects on IHDP, and how often heterogeneity is claimed where there is none.

    python -m benchmarks.heterogeneity --ihdp ihdp.csv

The file has the ten replications of CEVAE's IHDP data, with a `replication` column.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.arrays import analyse_arrays
from benchmarks.scenarios import SCENARIOS

CONSTANT_EFFECT = ("linear", "convex", "heavy tails", "steps", "poor overlap")


def ihdp(path: Path) -> None:
    errors = []
    for _, table in pd.read_csv(path).groupby("replication"):
        took, truth = table["treatment"].to_numpy(), (table["mu1"] - table["mu0"]).to_numpy()
        found = analyse_arrays(
            table.filter(regex="^x").to_numpy(), took, table["y_factual"].to_numpy()
        )
        takers = found.rows().kept_takers
        effect, _ = found.summary.customer_models[0].effects(takers)
        rmse = np.sqrt(np.mean((effect - truth[takers.take(takers.block.arrays["row"])]) ** 2))
        errors.append((abs(found.headline["estimate"] - truth[took == 1].mean()), rmse))
    print(
        "IHDP: mean ATT error {:.3f}, RMSE of the takers' effects {:.2f}".format(
            *np.mean(errors, axis=0)
        ),
        flush=True,
    )


def false_claims(replications: int) -> None:
    """The scenarios' customers, 1,000 at a time, with their effect replaced by a constant."""
    claims = rankings = 0
    for seed in range(replications):
        rng = np.random.default_rng(seed)
        world = SCENARIOS[CONSTANT_EFFECT[seed % len(CONSTANT_EFFECT)]][1](rng, 1000)
        took = (rng.random(1000) < world.propensity).astype(int)
        for row in analyse_arrays(world.x, took, world.untreated + took).table("heterogeneity"):
            claims += row["effects_vary"]
            rankings += row.get("autoc_ci_low", 0) > 0
    print(
        f"Of {replications} with a constant effect, {claims} claim heterogeneity and"
        f" {rankings} a positive AUTOC."
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ihdp", type=Path)
    parser.add_argument("--replications", type=int, default=500)
    args = parser.parse_args()
    with threadpool_limits(1):
        if args.ihdp:
            ihdp(args.ihdp)
        false_claims(args.replications)
