"""Sampling weights, against statsmodels and the population that a skewed sample stands for."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from statsmodels.api import WLS, add_constant

import liftmart
from liftmart.errors import SpecError

SPEC = {"treatment_column": "d", "target_column": "y", "weight_column": "w"}
SPEC |= {"cross_fitting": {"repeats": 1}}


def sample(design, n=6000):
    """Big customers gain 5 and are a tenth of all, but half of the sample. The others gain 1."""
    rng = np.random.default_rng(0)
    x, is_big, z = rng.normal(size=n), rng.random(n) < 0.5, rng.integers(2, size=n)
    d = {
        "observational": rng.random(n) < expit(x),
        "experiment": z,
        "instrument": z * (rng.random(n) < 0.7),
        "dose": x + rng.normal(size=n),
    }[design] * 1
    y = 2 * x + np.where(is_big, 5, 1) * d + rng.normal(size=n)
    table = pd.DataFrame({"x": x, "d": d, "y": y, "w": np.where(is_big, 100.0, 900.0)})
    return table.assign(z=z) if design == "instrument" else table


@pytest.mark.parametrize("design", ["observational", "experiment", "instrument", "dose"])
def test_the_estimate_is_the_populations(design):
    keys = {"design": design} | ({"instrument_column": "z"} if design == "instrument" else {})
    (row,) = liftmart.estimate(sample(design), SPEC | keys).att.itertuples()
    assert abs(row.estimate - 1.4) < 3 * row.std_error < 0.25
    assert row.status == "ok" and not row.can_be_totalled


@pytest.mark.parametrize("design", ["observational", "experiment", "dose"])
def test_without_features_it_is_weighted_least_squares(design):
    table = sample(design).drop(columns="x")
    table.loc[:99, "w"] = 0
    (row,) = liftmart.estimate(table, SPEC | {"design": design}).att.itertuples()
    used = table[100:]
    theirs = WLS(used.y, add_constant(used.d), used.w).fit(cov_type="HC0")
    assert row.estimate == pytest.approx(theirs.params["d"], abs=0.1 * row.std_error)
    assert row.std_error == pytest.approx(theirs.bse["d"], rel=0.01)
    assert row.n_treated + row.n_control == len(used)


@pytest.mark.parametrize(
    "algorithm", ["auto", "ridge", "lightgbm", "sklearn.linear_model.LinearRegression"]
)
def test_the_models_learn_from_the_weights(algorithm):
    stages = [{"stage": "outcome_model", "algorithm": algorithm}]
    result = liftmart.estimate(
        sample("experiment"), SPEC | {"design": "experiment", "model_stages": stages}
    )
    (block, *_), scale = (
        result._analysis.predicted.blocks,
        result._analysis.fits.shared.profile.outcomes,
    )
    gap = block.arrays["0/taker_outcome/0"] - block.arrays["0/control_outcome/0"]
    assert gap.mean() * scale.scale[0] == pytest.approx(1.4, abs=0.25)


def test_equal_weights_change_nothing():
    table, spec = sample("observational", 1500).reset_index(), SPEC | {"id_column": "index"}
    weighted = liftmart.estimate(table.assign(w=7), spec)
    plain = liftmart.estimate(table.drop(columns="w"), spec | {"weight_column": None})
    for mart, name in (("att_by_method", "estimate"), ("sensitivity_bounds", "ci_low")):
        assert list(getattr(weighted, mart)[name]) == pytest.approx(
            list(getattr(plain, mart)[name]), rel=1e-3
        )


@pytest.mark.parametrize(("weight", "message"), [(np.nan, "1 rows have none"), (-1, "it has -1")])
def test_a_weight_that_is_missing_or_negative_is_refused(weight, message):
    table = sample("experiment", 100)
    table.loc[0, "w"] = weight
    with pytest.raises(SpecError, match=message):
        liftmart.estimate(table, SPEC)
