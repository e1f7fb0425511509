"""Experiments, against statsmodels, SciPy and planted effects."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.stats import chisquare
from statsmodels.api import OLS, WLS, add_constant
from statsmodels.stats.power import NormalIndPower

import liftmart

SPEC = {
    "design": "experiment",
    "treatment_column": "d",
    "target_column": "y",
    "cross_fitting": {"repeats": 1},
}
QUICK = {
    "model_stages": [
        {"stage": "outcome_model", "algorithm": "ridge"},
        {"stage": "heterogeneity", "method": "none"},
    ]
}


def trial(n=4000, seed=0, chance=0.5):
    """The feature explains 80% of the outcome's variance, and the action adds 1."""
    rng = np.random.default_rng(seed)
    x, d = rng.normal(size=n), (rng.random(n) < chance).astype(int)
    return pd.DataFrame({"x": x, "d": d, "y": 10 + 2 * x + d + rng.normal(size=n)})


def headline(table, **keys):
    (row,) = liftmart.estimate(table, SPEC | keys).att.to_dict("records")
    return row


@pytest.mark.parametrize("chance", [0.5, 0.997])
def test_without_features_it_is_the_difference_in_means_and_nobody_is_trimmed(chance):
    table = trial(20_000, chance=chance).drop(columns="x")
    row, theirs = headline(table), OLS(table["y"], add_constant(table["d"])).fit(cov_type="HC2")
    assert row["estimate"] == pytest.approx(theirs.params["d"])
    assert row["std_error"] == pytest.approx(theirs.bse["d"], rel=0.005)
    assert (row["design"], row["estimand"], row["status"]) == ("experiment", "ATE", "ok")
    assert (row["n_treated"], row["n_control"]) == (table["d"].sum(), (1 - table["d"]).sum())
    assert row["lift"] == pytest.approx(row["estimate"] / theirs.params["const"])


def test_features_remove_the_variance_that_they_explain_and_the_power_follows():
    result = liftmart.estimate(trial(), SPEC)
    (row,), (checks,) = result.att.itertuples(), result.experiment_checks.itertuples()
    assert checks.variance_reduction == pytest.approx(0.8, abs=0.02)
    assert abs(row.estimate - 1) < 3 * row.std_error < 0.1
    least = NormalIndPower().solve_power(nobs1=2000, alpha=0.05, power=0.8)
    assert checks.min_detectable_effect == pytest.approx(least, rel=0.03)
    assert result.htt["effect"].mean() == pytest.approx(row.estimate)


def test_arms_their_means_and_their_contrasts_agree_with_each_other_and_the_truth():
    table, rng = trial(6000), np.random.default_rng(1)
    arm = rng.choice(["none", "mail", "call"], 6000, p=[0.2, 0.3, 0.5])
    table = table.assign(y=table["y"] - table["d"] + (arm == "mail") + 3 * (arm == "call"), d=arm)
    shares = {"None": 20, "mail": 30, "call": 50}
    result = liftmart.estimate(table, SPEC | {"control_value": "none", "assignment_shares": shares})
    means, att = result.arm_means.set_index("arm"), result.att.set_index("action")["estimate"]
    assert means["estimate"].to_dict() == pytest.approx(
        {"none": 10, "mail": 11, "call": 13}, abs=0.1
    )
    assert means["unadjusted_mean"].to_dict() == pytest.approx(
        table.groupby("d")["y"].mean().to_dict()
    )
    assert att["call"] == pytest.approx(means["estimate"]["call"] - means["estimate"]["none"])
    (pair,) = result.arm_contrasts.itertuples()
    assert pair.estimate == pytest.approx(att[pair.action] - att[pair.compared_with])
    assert pair.std_error == pytest.approx(np.sqrt(1 / 1800 + 1 / 3000), rel=0.06)
    theirs = chisquare(means["n_customers"], 6000 * means["planned_share"]).pvalue
    assert result.experiment_checks["sample_ratio_p_value"][0] == pytest.approx(theirs)


def test_a_ratio_is_one_of_totals_and_its_interval_is_as_wide_as_it_varies():
    rows = []
    for seed in range(80):
        rng, table = np.random.default_rng(1000 + seed), trial(1500, seed)
        orders = rng.poisson(np.exp(0.5 * table["x"] + 0.3 * table["d"]))
        table = table.assign(n=orders, y=orders * (20 + 2 * table["d"] + rng.normal(0, 5, 1500)))
        rows.append(headline(table, target_column={"ratio": ["y", "n"]}, **QUICK))
    found = pd.DataFrame(rows)
    assert set(found["outcome"]) == {"y/n"} and found["estimate"].mean() == pytest.approx(
        2, abs=0.1
    )
    assert found["std_error"].mean() == pytest.approx(found["estimate"].std(), rel=0.2)


def test_clusters_are_the_units_and_forgetting_them_is_noticed():
    rng = np.random.default_rng(0)
    store = rng.integers(100, size=5000)
    table = pd.DataFrame({"store": store, "d": (rng.random(100) < 0.5).astype(int)[store]})
    table["y"] = rng.normal(size=100)[store] + table["d"] + rng.normal(size=5000)
    row = headline(table, cluster_column="store", assignment_shares={"0": 0.5, "1": 0.5})
    theirs = OLS(table["y"], add_constant(table["d"])).fit(
        cov_type="cluster", cov_kwds={"groups": store}
    )
    assert (row["estimate"], row["std_error"]) == pytest.approx(
        (theirs.params["d"], theirs.bse["d"]), rel=0.02
    )
    assert row["status"] == "ok" and headline(table)["status_code"] == "grouped_action"


def test_lost_customers_fail_the_sample_ratio_check():
    table = trial()
    left = table[(table["d"] == 1) | (table["y"] > 8)][["d", "y"]]
    row = headline(left, assignment_shares={"control": 1, "treatment": 1})
    assert (row["status"], row["status_code"]) == ("caution", "sample_ratio")


@pytest.mark.parametrize("of_own_arm", [False, True])
def test_unequal_chances_are_weighted_away(of_own_arm):
    rng = np.random.default_rng(0)
    keen = rng.random(8000) < 0.5
    chance = np.where(keen, 0.8, 0.1)
    d = (rng.random(8000) < chance).astype(int)
    own = np.where(d, chance, 1 - chance)
    table = pd.DataFrame({"d": d, "p": own if of_own_arm else chance})
    table["y"] = 5 * keen + 2 * d * keen + rng.normal(size=8000)
    row = headline(table, probability_column="p")
    assert row["estimate"] == pytest.approx(
        WLS(table["y"], add_constant(d), 1 / own).fit().params.iloc[1]
    )
    assert row["status"] == "ok" and abs(row["estimate"] - 1) < 3 * row["std_error"]
    unweighted = headline(table.assign(p=keen))
    assert (unweighted["status_code"], round(unweighted["estimate"]) > 3) == ("arms_differ", True)


def test_a_feature_from_after_the_assignment_is_left_out_and_named():
    table = trial()
    table["clicks"] = table["y"] + np.random.default_rng(1).normal(size=4000)
    result = liftmart.estimate(table, SPEC)
    (row,) = result.att.itertuples()
    assert abs(row.estimate - 1) < 3 * row.std_error < 0.1
    assert result.cautions["feature"].tolist() == ["clicks"]
    assert result.experiment_checks["features_left_out"].tolist() == ["clicks"]


def test_an_arm_too_small_to_estimate_holds_no_other_back():
    table = trial()
    table["d"] = np.where(table.index < 2, "odd", np.where(table["d"], "mail", "none"))
    att = liftmart.estimate(table, SPEC | {"control_value": "none"}).att
    assert dict(zip(att["action"], att["status"], strict=True)) == {
        "mail": "ok",
        "odd": "not_estimable",
    }


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"assignment_shares": {"1": 0.5, "2": 0.5}}, "no row has '2' in 'd'"),
        ({"assignment_shares": {"1": 1}}, "give '0' a share too"),
        ({"assignment_shares": {"0": 0.5, "1": 0.3}}, "add up to 0.8"),
        ({"assignment_shares": [0.5, 0.5]}, "names each value"),
        ({"probability_column": "x"}, "must be above 0 and below 1"),
        ({"trimming": {"alpha": 0.1}}, "leave out trimming"),
        ({"design": "experimental"}, "Did you mean 'experiment'"),
        (
            {"design": "observational", "probability_column": "x"},
            'It is for "design": "experiment"',
        ),
        (
            {"design": "observational", "target_column": {"ratio": ["y", "x"]}},
            "a ratio as a target",
        ),
    ],
)
def test_a_faulty_spec_is_refused_by_name(keys, words):
    with pytest.raises(liftmart.SpecError) as raised:
        liftmart.estimate(trial(200), SPEC | keys)
    assert words in str(raised.value)


def test_arms_in_columns_of_their_own_are_compared_with_the_control_alone():
    table, rng = trial(9000), np.random.default_rng(3)
    arm, other = rng.integers(3, size=9000), rng.integers(2, size=9000)
    y = table["y"] - table["d"] + 2 * (arm > 0) + other
    table = table.assign(a=arm == 1, b=np.where(arm == 2, "yes", "no"), d=other, y=y)
    att = liftmart.estimate(table, SPEC | {"treatment_column": ["a", "b", "d"]}).att
    att = att.set_index("action")
    assert att["estimate"].to_dict() == pytest.approx({"a": 2, "b": 2, "d": 1}, abs=0.12)
    controls = {"a": (arm == 0).sum(), "b": (arm == 0).sum(), "d": (other == 0).sum()}
    assert att["n_control"].to_dict() == controls


@pytest.mark.parametrize("pull", [0, 3])
def test_segments_that_the_arm_moves_customers_between_are_in_doubt(pull):
    table, keen = trial(), np.random.default_rng(3).normal(size=4000)
    table = table.assign(y=table["y"] + pull * keen, visited=keen + table["d"] > 0.5)
    rows = liftmart.estimate(table, SPEC | {"segments": ["visited"]}).segment_effects
    assert list(rows["status"]) == ["caution"] * 2
    assert rows["status_reason"].str.contains("which segment").all()


def test_a_segment_shares_the_doubts_about_its_result():
    table = trial().assign(tier=np.tile(["gold", "plain"], 2000))
    keys = {"segments": ["tier"], "assignment_shares": {0: 20, 1: 80}}
    rows = liftmart.estimate(table, SPEC | keys).segment_effects
    assert list(rows["status_reason"].str.contains("do not fit the plan")) == [True] * 2


def test_a_few_controls_that_stand_for_many_widen_the_interval():
    rng, chance = np.random.default_rng(0), np.repeat([0.99, 0.5], 1500)
    d = (rng.random(3000) < chance).astype(int)
    y = rng.random(3000) < np.where(chance > 0.5, 0.08 * d, 0.2)  # none of the few converts
    row = headline(pd.DataFrame({"d": d, "y": y, "p": chance}), probability_column="p")
    assert row["std_error"] > 0.5 * np.sqrt(0.08 * 0.92 / 15)


@pytest.mark.parametrize("shares", [[0.1, 0.3, 0.5], [0.3] * 3])
def test_a_ramp_is_seen_in_a_column_that_is_no_feature(shares):
    day = np.random.default_rng(3).integers(21, size=4000)
    table = trial(chance=np.array(shares)[day // 7])
    table["seen"] = pd.Timestamp("2024-05-01") + pd.to_timedelta(day + table.index / 5000, "D")
    row = headline(table, features=["x"])
    assert ("'seen'" in str(row["status_reason"])) == (shares[0] != shares[1])
    assert headline(table, features=["x"], exclude_features=["seen"])["status"] == "ok"


def test_groups_are_seen_in_a_column_that_is_no_feature_or_in_the_index_and_blanks_too():
    home = np.arange(4000) // 5
    table = trial(chance=np.random.default_rng(3).integers(2, size=800)[home])
    named = table.assign(household=home)
    assert headline(named, features=["x"])["status_code"] == "grouped_action"
    assert headline(named.set_index("household"), features=["x"])["status_code"] == "grouped_action"
    assert headline(trial().assign(household=home), features=["x"])["status"] == "ok"
    assert headline(named, cluster_column="household")["status"] == "ok"
    gappy = table.assign(household=np.where(home % 2, home, np.nan))
    assert "2,000 rows have no" in headline(gappy, cluster_column="household")["status_reason"]


@pytest.mark.parametrize("design", ["experiment", "observational"])
def test_rows_that_were_loaded_twice_are_told_from_customers_who_are_alike(design):
    table = trial()
    assert headline(pd.concat([table, table[:2000]]), design=design)["status_code"] == "copied_rows"
    for alike in (table.round(), table.round(2).drop(columns="x").assign(x=table.index % 2)):
        assert headline(alike, design=design)["status"] == "ok"


def test_bands_periods_and_very_long_numbers_are_ordinary_columns():
    table = trial()
    months = pd.period_range("2024-01", periods=4, freq="M").repeat(1000)
    banded = table.assign(
        d=pd.cut(table["d"], [-1, 0, 1]), band=pd.cut(table["x"], [-1, 0, 1]), joined=months
    )
    keys = {"control_value": "(-1, 0]", "segments": ["band"]}
    rows = liftmart.estimate(banded, SPEC | keys).segment_effects
    assert set(rows["segment_value"]) == {"(-1, 0]", "(0, 1]", "(missing)"}
    wide = pl.from_pandas(table).with_columns(pl.col("d").cast(pl.Int128))
    assert liftmart.estimate(wide, SPEC).att["estimate"][0] == pytest.approx(1, abs=0.1)
