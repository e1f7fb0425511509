"""Lift and targeting, against planted effects."""

import numpy as np
import pytest
from scipy.special import expit

from benchmarks.arrays import analyse_arrays

LINEAR = [
    {"stage": "outcome_model", "algorithm": "ridge"},
    {"stage": "propensity_model", "algorithm": "logistic"},
]


def test_the_lifts_interval_is_as_wide_as_it_varies():
    keys = {"model_stages": [*LINEAR, {"stage": "heterogeneity", "method": "none"}]}
    rows = []
    for seed in range(120):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=(1000, 1))
        took = rng.random(1000) < expit(0.5 * x[:, 0])
        y = (2 + 0.5 * x[:, 0] + rng.normal(size=1000)) * (1 + 2 * took)
        rows.append(analyse_arrays(x, took, y, keys | {"cross_fitting": {"repeats": 1}}).headline)
    lifts = np.array([row["lift"] for row in rows])
    errors = [(row["lift_ci_high"] - row["lift"]) / 1.97 for row in rows]
    assert lifts.mean() == pytest.approx(2, abs=0.03)
    assert np.mean(errors) == pytest.approx(lifts.std(), rel=0.15)


def test_targeting_finds_what_the_top_shares_really_gain():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(12_000, 3))
    took, effect = rng.random(12_000) < expit(x[:, 0] - 1), 1 + 2 * x[:, 1]
    y = x[:, 0] + took * effect + rng.normal(size=12_000)
    found = analyse_arrays(x, took, y, {"model_stages": LINEAR, "cross_fitting": {"repeats": 1}})
    best, rows = np.sort(effect[took])[::-1], found.table("targeting")
    assert [row["top_percent"] for row in rows] == [20, 40, 60, 80, 100]
    for row in rows:
        truth = best[: len(best) * row["top_percent"] // 100].mean()
        assert row["effect_ci_low"] < truth < row["effect_ci_high"] < truth + 0.4
        assert row["gain_over_random"] == pytest.approx(truth - best.mean(), abs=0.15)
