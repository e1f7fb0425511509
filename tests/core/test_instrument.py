"""Instruments, against DoubleML, statsmodels and planted effects."""

import doubleml
import numpy as np
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression
from statsmodels.api import OLS, add_constant

import liftmart
from benchmarks.designs.scenarios import INSTRUMENT, offer
from liftmart.errors import SpecError

SPEC = INSTRUMENT | {"target_column": "y", "cross_fitting": {"repeats": 1}}


def made(seed=0, **how):
    return offer(np.random.default_rng(seed), **how).table


def randomised(compliers, seed=0, n=4000):
    table = made(seed, n=n, compliers=compliers, clusters=n)
    return table.drop(columns="store")


@pytest.mark.filterwarnings("ignore")
def test_it_matches_doubleml_on_the_same_models():
    ours = liftmart.estimate(made(), SPEC)
    blocks, scale = ours._analysis.predicted.blocks, ours._analysis.fits.shared.profile.outcomes

    def joined(name):
        return np.concatenate([block.arrays[name] for block in blocks], axis=-1).astype(float)

    (y, d), (z,), chance = joined("y"), joined("arm"), joined("0/propensity/0")
    # Each arm's weights are to average 1. DoubleML's own option would group by the action.
    means = np.mean(z / chance), np.mean((1 - z) / (1 - chance))
    given = {"ml_m": np.where(z, chance * means[0], 1 - (1 - chance) * means[1])}
    assert abs(given["ml_m"] - 0.5).max() < 0.49  # or DoubleML would clip it
    for arm, stage in enumerate(("control_outcome", "taker_outcome")):
        given[f"ml_g{arm}"] = scale.centre[0] + scale.scale[0] * joined(f"0/{stage}/0")
        given[f"ml_r{arm}"] = joined(f"0/{stage}/1")
    data = doubleml.DoubleMLData.from_arrays(joined("x").T, y, d, z)
    theirs = doubleml.DoubleMLIIVM(
        data,
        LinearRegression(),
        LogisticRegression(),
        LogisticRegression(),
    ).fit(external_predictions={"d": {name: values[:, None] for name, values in given.items()}})
    assert ours.att.estimate[0] == pytest.approx(theirs.coef[0], abs=1e-6)
    assert ours.att.std_error[0] == pytest.approx(theirs.se[0], rel=0.01)


def test_it_finds_the_compliers_their_share_and_their_effect():
    table = made(n=8000)
    result = liftmart.estimate(table, SPEC)
    (row,), (stage,) = result.att.itertuples(), result.first_stage.itertuples()
    assert (row.estimand, row.design, row.status) == ("LATE", "instrument", "ok")
    assert row.ci_low < 2 < row.ci_high and row.n_treated == table.d.sum()
    assert (stage.take_up_if_not, stage.complier_share) == pytest.approx((0.2, 0.5), abs=0.03)
    assert stage.offer_effect == pytest.approx(row.estimate * stage.complier_share)
    assert result.att_by_method.set_index("method").estimate["naive"] > 4
    assert result.htt.empty and result.trimmed_customers.empty


def test_one_sided_take_up_with_words_a_small_holdout_and_compliers_who_stand_out():
    rng, table = np.random.default_rng(0), made(n=30_000)[["x0", "x1"]]
    z = rng.random(len(table)) < 0.993
    took = z & (table.x0 > 0)
    table = table.assign(
        z=np.where(z, "mailed", "held out"),
        d=np.where(took, "joined", "no"),
        y=table.x0 + 3 * took + rng.normal(0, 0.5, len(z)),
        half=np.where(table.x1 > 0, "a", "b"),
    )
    result = liftmart.estimate(table, SPEC | {"control_value": "no", "segments": ["half"]})
    assert abs(result.att.estimate[0] - 3) < 3 * result.att.std_error[0] < 0.4
    assert result.first_stage.take_up_if_not[0] == 0 and len(result.segment_effects) == 2
    top = result.complier_profiles.iloc[0]
    assert top.feature == "x0" and top.complier_mean == pytest.approx(np.sqrt(2 / np.pi), abs=0.03)


def test_a_weak_offer_has_the_interval_of_anderson_and_rubin_and_a_useless_one_has_none():
    table = randomised(0.035)
    (row,) = liftmart.estimate(table, SPEC | {"features": []}).att.itertuples()
    assert row.status_code == "weak_instrument" and row.status == "caution"
    for end in (row.ci_low, row.ci_high):
        test = OLS(table.y - end * table.d, add_constant(table.z)).fit(cov_type="HC0")
        assert test.pvalues["z"] == pytest.approx(0.05, abs=0.003)
    useless = liftmart.estimate(randomised(0), SPEC | {"features": []})
    assert list(useless.att.loc[0, ["status", "status_code"]]) == [
        "not_estimable",
        "weak_instrument",
    ]
    assert useless.first_stage.f_statistic[0] < 4


def test_a_feature_that_follows_the_offer_and_a_segment_that_defies_it_are_named():
    table = randomised(0.5)
    opened = table.assign(opened=table.z * (table.x3 > 0))
    assert "'opened'" in liftmart.estimate(opened, SPEC).att.status_reason[0]
    table["far"] = table.x3 > 0.8
    table.loc[table.far, "z"] = 1 - table.z
    assert liftmart.estimate(table, SPEC | {"segments": ["far"]}).att.status_code[0] == "defiers"


def test_an_offer_with_three_values_is_refused():
    with pytest.raises(SpecError, match="must have two values"):
        liftmart.estimate(made(n=90).assign(z=np.arange(90) % 3), SPEC)
