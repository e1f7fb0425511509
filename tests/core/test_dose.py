"""Doses, against DoubleML and planted effects."""

import doubleml
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

import liftmart
from benchmarks.designs.scenarios import DOSE, discount
from liftmart.errors import SpecError

SPEC = DOSE | {"target_column": "y", "cross_fitting": {"repeats": 1}}
RIDGE = {"model_stages": [{"stage": "outcome_model", "algorithm": "ridge"}]}


def made(seed=0, **how):
    return discount(np.random.default_rng(seed), **how).table


def headline(table, **keys):
    (row,) = liftmart.estimate(table, SPEC | keys).att.itertuples()
    return row


def test_a_named_learner_matches_doubleml_on_the_same_models():
    ours = liftmart.estimate(made(), SPEC | RIDGE)
    blocks, scale = ours._analysis.predicted.blocks, ours._analysis.fits.shared.profile.outcomes

    def joined(name):
        return np.concatenate([block.arrays[name] for block in blocks], axis=-1).astype(float)

    given = {
        name: scale.centre[k] + scale.scale[k] * joined(f"0/taker_outcome/{k}")[:, None]
        for k, name in enumerate(("ml_l", "ml_m"))
    }
    data = doubleml.DoubleMLData.from_arrays(joined("x").T, *joined("y"))
    theirs = doubleml.DoubleMLPLR(data, LinearRegression(), LinearRegression())
    theirs.fit(external_predictions={"d": given})
    assert ours.att.estimate[0] == pytest.approx(theirs.coef[0], abs=1e-6)
    assert ours.att.std_error[0] == pytest.approx(theirs.se[0], rel=0.005)


@pytest.mark.parametrize("slope", [0, 50])
def test_curved_confounding_biases_neither_a_weak_slope_nor_a_strong_one(slope):
    table = made(n=4000, is_linear=False).assign(y=lambda t: t.y + (slope - 0.5) * t.d)
    row = headline(table)
    assert abs(row.estimate - slope) < 3 * row.std_error < 0.05
    assert (row.estimand, row.status) == ("slope", "ok")


def test_the_curve_is_everyones_though_those_who_get_more_gain_more_and_it_levels_off():
    rng, n = np.random.default_rng(0), 20_000
    size = rng.random(n)
    d = 5 * np.clip(np.round(4 * size + rng.normal(0, 1.3, n)), 0, 4)
    y = 20 * size + 2 * size * np.minimum(d, 10) + rng.normal(0, 3, n)
    result = liftmart.estimate(pd.DataFrame({"size": size, "d": d, "y": y}), SPEC)
    curve = result.dose_response
    assert list(curve.dose) == [0, 5, 10, 15, 20] and curve.n_customers.sum() == n
    assert np.minimum(curve.dose, 10).between(curve.band_low, curve.band_high).all()
    assert (curve.band_high - curve.band_low).max() < 1.5
    assert result.dose_checks.levels_off_at[0] == 10


def test_a_straight_line_does_not_level_off_and_doses_that_only_some_get_are_not_listed():
    table = made(n=6000)
    extra = 30 * (table.x3 > 1.2)
    result = liftmart.estimate(table.assign(d=table.d + extra, y=table.y + extra / 2), SPEC)
    (checks,) = result.dose_checks.itertuples()
    assert checks.highest_dose < 20 and np.isnan(checks.levels_off_at)
    assert result.dose_response.slope.median() == pytest.approx(0.5, abs=0.1)


def test_stores_that_differ_in_dose_and_in_spend_are_compared_within():
    rng, table = np.random.default_rng(1), made(n=8000)
    store = rng.integers(800, size=8000)
    level = rng.normal(size=800)[store]
    row = headline(table.assign(store=store, d=table.d + 2 * level, y=table.y + 5 * level))
    assert abs(row.estimate - 0.5) < 3 * row.std_error < 0.05


def test_a_dose_that_a_store_or_a_rule_sets_is_refused():
    table = made(clusters=40)
    assert headline(table).status_code == "grouped_action"
    clustered = headline(table, cluster_column="store")
    assert clustered.ci_low < 0.5 < clustered.ci_high
    ruled = headline(made().assign(d=lambda t: 5 + 5 * (t.x0 > 0)))
    assert ruled.status_code == "dose_determined" and "'x0'" in ruled.status_reason


def test_segments_two_doses_and_a_missing_dose():
    table = made(n=4000).assign(tier=lambda t: np.where(t.x3 > 0, "gold", "plain"))
    table["y"] += (table.d - 10) * (table.tier == "gold")
    table["points"] = np.where(table.index % 10, np.random.default_rng(1).random(4000), np.nan)
    result = liftmart.estimate(
        table, SPEC | {"treatment_column": ["d", "points"], "segments": ["tier"]}
    )
    slopes = result.segment_effects.query("action == 'd'").sort_values("segment_value").estimate
    assert list(slopes) == pytest.approx([1.5, 0.5], abs=0.1)
    points = result.att.set_index("action").loc["points"]
    assert (points.n_treated, points.status_code) == (3600, "missing_rows")
    assert abs(points.estimate) < 3 * points.std_error


def test_text_is_no_dose():
    with pytest.raises(SpecError, match="a dose must be a number"):
        headline(made(n=50).assign(d="10%"))


def test_a_hump_is_not_passed_off_as_no_effect():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=2000), "d": 5.0 * rng.integers(5, size=2000)})
    row = headline(table.assign(y=table.x - (table.d - 10).abs() + rng.normal(size=2000)))
    assert row.status_code == "dose_turns" and "about 10," in row.status_reason
