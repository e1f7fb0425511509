"""The error on the demo's own features and takers, with simulated outcomes and no effect.

python -m benchmarks.balance demo.parquet

The file is the run summer_2017 of `make demo`, written by `liftmart export`.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from liftmart.arrays import Array
from liftmart.in_memory import analyse_arrays

KEYS = {
    "cross_fitting": {"repeats": 2},
    "model_stages": [{"stage": "heterogeneity", "method": "none"}],
}


def outcomes(table: pd.DataFrame, rng: np.random.Generator) -> dict[str, Array]:
    def past(name: str) -> Array:
        return np.asarray(table[name].clip(lower=0))

    size, blend = len(table), 0.45 * past("spend_lookback") + 0.7 * past("spend_90d")
    return {
        "a blend, with 20% noise": (blend + 10 * past("orders_30d")) * rng.gamma(25, 1 / 25, size),
        "a blend, with 40% noise": (blend + 10 * past("orders_30d")) * rng.gamma(6, 1 / 6, size),
        "past spend, with 50% noise": past("spend_lookback") * rng.lognormal(-0.3, 0.5, size),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("export", type=Path)
    parser.add_argument("--draws", type=int, default=3)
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
                for name, y in outcomes(table, np.random.default_rng([position, draw])).items():
                    results.append(analyse_arrays(x, took, y[rows], KEYS).headline | {"y": name})
    found = pd.DataFrame(results).eval("squared = estimate ** 2\ncovers = ci_low <= 0 <= ci_high")
    summary = found.groupby("y").agg({"squared": "mean", "std_error": "median", "covers": "mean"})
    summary.loc["all"] = (
        found["squared"].mean(),
        found["std_error"].median(),
        found["covers"].mean(),
    )
    print(summary.assign(rmse=np.sqrt(summary.pop("squared"))).round(2).to_string())


if __name__ == "__main__":
    main()
