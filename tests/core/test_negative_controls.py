"""The calibration by actions that are known to do nothing."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.stats import norm

from liftmart.designs.observational.negative_controls import Bias, with_negative_controls
from liftmart.doubts import verdict
from liftmart.findings import Finding
from liftmart.inference.estimate import Estimate
from liftmart.passes.study import Comparison, Study
from liftmart.spec.model_keys import ModelKeys


def drawn(mean, spread, size, seed=0):
    rng = np.random.default_rng(seed)
    errors = rng.uniform(0.5, 2, size)
    return rng.normal(mean, np.hypot(spread, errors)), errors


def calibrated(estimates, errors, kind="made up"):
    """The row of a real action with an estimate of 10, and the summary."""
    names = [f"control {i}" for i in range(len(errors))]
    comparisons = [Comparison(action=name, outcomes=[0], negative_control=kind) for name in names]
    study = Study(keys=ModelKeys(), n_rows=9, features=[], outcomes=[], comparisons=comparisons)
    rows = zip(["real", *names], [10, *estimates], [1, *errors], strict=True)
    shared = {"method": "doubly_robust"} | verdict([])
    findings = [Finding("estimates", n, "y", Estimate(*e, 99, 99).row() | shared) for n, *e in rows]
    found = with_negative_controls(study, findings)
    assert sum(one.kind == "estimates" for one in found) == 1 + len(names) * (kind == "real")
    return found[0].values, found[-1].values


def test_the_bias_is_that_of_a_general_optimiser():
    estimates, errors = drawn(2, 1.5, 45)
    best = minimize(lambda p: -norm.logpdf(estimates, p[0], np.hypot(p[1], errors)).sum(), [0, 1]).x
    assert Bias.of(estimates, errors)[:2] == pytest.approx([best[0], abs(best[1])], abs=0.01)


def test_calibrated_intervals_cover_what_plain_ones_miss():
    plain = covered = 0
    for seed in range(200):
        estimates, errors = drawn(2, 1.5, 31, seed)
        row = Estimate(estimates[0], errors[0], 99, 99).row()
        row |= Bias.of(estimates[1:], errors[1:]).calibrated(row)
        plain += row["ci_low"] < 0 < row["ci_high"]
        covered += row["calibrated_ci_low"] < 0 < row["calibrated_ci_high"]
    assert plain < 130 and 180 <= covered <= 198


def test_only_controls_that_fail_put_a_result_in_doubt():
    row, summary = calibrated(*drawn(0, 0, 40))
    assert row["status"] == "ok" and summary["share_covering_zero"] >= 0.9
    row, summary = calibrated(*drawn(3, 0, 40))
    assert row["status_code"] == "negative_controls" and summary["share_covering_zero"] < 0.5
    assert row["calibrated_estimate"] == pytest.approx(7, abs=0.5)


def test_one_real_control_can_raise_a_doubt_but_not_calibrate():
    row, _ = calibrated([6.0], [1.0], "real")
    assert row["status_code"] == "negative_controls" and "calibrated_estimate" not in row
