"""Writes the example's three tables as CSV files, with what each version adds planted.

python simulate.py FOLDER
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

ADDS = {"v1": 0.0, "v2": 6.0, "v3": 1.0}
START = pd.Timestamp("2025-03-03")


def tables(n: int = 3000) -> dict[str, pd.DataFrame]:
    rng = np.random.default_rng(0)
    ids, keenness, arm = np.arange(n), rng.normal(size=n), rng.choice(list(ADDS), n)
    added = pd.Series(arm).map(ADDS).to_numpy()

    def day(number: int) -> pd.DataFrame:
        score = expit(keenness + rng.normal(0, 0.3, n))
        version = arm if number >= 0 else "v1"
        when = START + pd.DateOffset(days=number)
        return pd.DataFrame(
            {"customer_id": ids, "model_version": version, "day": when, "score": score}
        )

    def orders(days: np.ndarray, extra: np.ndarray | float) -> pd.DataFrame:
        amount = (40 * np.exp(0.3 * keenness + rng.normal(0, 0.2, n)) + extra).round(2)
        when = START + pd.to_timedelta(days, "D")
        return pd.DataFrame({"customer_id": ids, "occurred_at": when, "amount": amount})

    return {
        "assignments": pd.DataFrame({"customer_id": ids, "arm": arm, "assigned_on": START}),
        "prediction_log": pd.concat(map(day, range(-2, 10))),
        "revenue": pd.concat(
            [orders(rng.integers(-90, 0, n), 0), orders(rng.integers(0, 28, n), added)]
        ),
    }


if __name__ == "__main__":
    for name, table in tables().items():
        table.to_csv(Path(sys.argv[1], f"{name}.csv"), index=False)
