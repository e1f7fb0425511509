"""The error on the demo's own features and takers, with simulated outcomes and no effect.

python -m benchmarks.balance demo.parquet

The file is from `liftmart export`, of the spec that docs/benchmarks.md describes.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.arrays import analyse_arrays
from liftmart.arrays import Array

KEYS = {
    "cross_fitting": {"repeats": 2},
    "model_stages": [{"stage": "heterogeneity", "method": "none"}],
}


def outcomes(table: pd.DataFrame, rng: np.random.Generator) -> dict[str, tuple[Array, Array]]:
    """Each outcome's expected values, and one draw of it."""
    spend, recent, orders = (
        table[name].clip(lower=0).to_numpy()
        for name in ("spend_lookback", "spend_90d", "orders_30d")
    )
    size, blend = len(table), 0.45 * spend + 0.7 * recent + 10 * orders
    return {
        "a blend, with 20% noise": (blend, blend * rng.gamma(25, 1 / 25, size)),
        "a blend, with 40% noise": (blend, blend * rng.gamma(6, 1 / 6, size)),
        "past spend, with 50% noise": (
            spend * np.exp(-0.3 + 0.5**2 / 2),
            spend * rng.lognormal(-0.3, 0.5, size),
        ),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("export", type=Path)
    parser.add_argument("--draws", type=int, default=2)
    args = parser.parse_args()
    table = pd.read_parquet(args.export)
    actions = [name for name in table if name.startswith(("first_purchase_in:", "coupon_"))]
    features = table.drop(columns=["spend_150d", *actions]).select_dtypes("number")
    results = []
    with threadpool_limits(1):
        for position, action in enumerate(actions):
            rows = table[action].notna().to_numpy()
            x, took = features[rows].to_numpy(), table[action][rows].to_numpy()
            for draw in range(args.draws):
                drawn = outcomes(table, np.random.default_rng([position, draw]))
                for name, (mean, y) in drawn.items():
                    row = analyse_arrays(x, took, y[rows], KEYS).headline
                    results.append(row | {"y": name, "floor": (y - mean)[rows][took == 1].mean()})
    found = pd.DataFrame(results)
    for label, some in [*found.groupby("y"), ("all", found)]:
        error, floor = np.sqrt((some[["estimate", "floor"]] ** 2).mean())
        covers = ((some["ci_low"] <= 0) & (some["ci_high"] >= 0)).mean()
        print(
            f"{label}: error {error:.1f}, and {floor:.1f} with the true model; median standard"
            f" error {some['std_error'].median():.1f}; coverage {covers:.0%}"
        )


if __name__ == "__main__":
    main()
