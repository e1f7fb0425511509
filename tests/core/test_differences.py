"""Differences in differences, against diff-diff, DoubleML and planted effects."""

import doubleml
import numpy as np
import pandas as pd
import pytest
from diff_diff import CallawaySantAnna, SurveyDesign
from sklearn.linear_model import LinearRegression, LogisticRegression

import liftmart
from benchmarks.designs.scenarios import PANEL, panel
from liftmart.errors import DataError, SpecError

SPEC = PANEL | {"target_column": "y", "cross_fitting": {"repeats": 1}}
BY_FLAG = {"first_treated_column": None, "treatment_column": "d"}
PLAIN = {"features": []}


def made(seed=0, **how):
    return panel(np.random.default_rng(seed), **how).table


def flagged(table):
    return table.assign(d=((table.g > 0) & (table.t >= table.g)).astype(int))


def headline(table, **keys):
    (row,) = liftmart.estimate(table, SPEC | keys).att.itertuples()
    return row


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("controls", "is_weighted"), [("not_yet_treated", False), ("never_treated", True)]
)
def test_it_is_callaway_and_santannas_estimator(controls, is_weighted):
    table = made(growth=0.5).assign(w=lambda t: 1 + t.unit % 4)
    keys = {"control_group": controls} | ({"weight_column": "w"} if is_weighted else {})
    ours = liftmart.estimate(table, SPEC | PLAIN | keys)
    theirs = CallawaySantAnna(controls, base_period="universal").fit(
        table, "y", "unit", "t", "g", aggregate="all",
        survey_design=SurveyDesign(weights="w") if is_weighted else None,
    )  # fmt: skip
    assert ours.att.estimate[0] == pytest.approx(theirs.overall_att, abs=1e-6)
    assert ours.att.std_error[0] == pytest.approx(theirs.overall_se, rel=0.005)
    curve = ours.effect_curve.set_index("period").drop(-1)
    assert len(curve) == 7 and (curve.band_high > curve.ci_high).all()
    for period, row in curve.iterrows():
        assert row.estimate == pytest.approx(theirs.event_study_effects[period]["effect"], abs=1e-6)
        assert row.std_error == pytest.approx(theirs.event_study_effects[period]["se"], rel=0.01)
    for row in ours.cohort_effects.itertuples():
        assert row.estimate == pytest.approx(
            theirs.group_effects[int(row.cohort)]["effect"], abs=1e-6
        )


@pytest.mark.filterwarnings("ignore")
def test_with_features_it_matches_doubleml_on_the_same_models():
    table = made(periods=2, starts=(2,), is_linear=False)
    ours = liftmart.estimate(table, SPEC)
    blocks = ours._analysis.predicted.blocks

    def joined(name):
        return np.concatenate([block.arrays[name] for block in blocks], axis=-1).astype(float)

    took, change, chance = (
        joined("arm")[0],
        np.diff(joined("history")[0], axis=0)[0],
        joined("0/waves")[0],
    )
    u = np.vstack([joined(name) for name in ("0/scores/0", "0/columns")]).T
    odds = chance / joined("0/waves")[1]
    trend = LinearRegression().fit(u[took == 0], change[took == 0], odds[took == 0]).predict(u)
    data = doubleml.DoubleMLDIDData.from_arrays(u, change, took)
    given = {"ml_g0": trend, "ml_g1": trend, "ml_m": odds / (1 + odds)}
    theirs = doubleml.DoubleMLDID(
        data, LinearRegression(), LogisticRegression(), clipping_threshold=1e-9
    ).fit(external_predictions={"d": {name: values[:, None] for name, values in given.items()}})
    assert ours.att.estimate[0] == pytest.approx(theirs.coef[0], abs=1e-6)


def test_features_remove_a_trend_that_differs_and_without_them_the_earlier_periods_show_it():
    table = made(n=4000, is_linear=False)
    adjusted, plain = headline(table), liftmart.estimate(table, SPEC | PLAIN)
    assert abs(adjusted.estimate - 1) < 3 * adjusted.std_error and adjusted.status == "ok"
    (caution,), (checks,) = plain.cautions.itertuples(), plain.trend_checks.itertuples()
    assert caution.code == "earlier_trends" and checks.p_value < 0.001
    assert caution.could_move_by == pytest.approx(plain.att.estimate[0] - 1, rel=0.3)
    # Takers are seen 1 to 4, 1 to 3 and 1 to 2 periods on, which is 19/9 on average.
    assert checks.drift_to_undo == pytest.approx(plain.att.estimate[0] * 9 / 19, rel=0.02)


@pytest.mark.parametrize(
    "label",
    [
        lambda n: pd.Timestamp(2024, n, 1),
        lambda n: pd.Timestamp(2024, n, 1, tz="Europe/Berlin"),
        lambda n: (pd.Timestamp(2024, n, 1) + pd.offsets.MonthEnd()).date(),
        lambda n: f"2024-{n:02d}",
        lambda n: f"{2024 + n // 4}Q{1 + n % 4}",
        lambda n: f"2024-W{n + 6:02d}",
        lambda n: str(n + 6),
        lambda n: 202400.0 + n,
    ],
)
def test_periods_may_be_written_in_any_usual_way_and_rows_come_in_any_order(label):
    table = made(n=200)
    other = table.assign(t=table.t.map(label), g=table.g.map(lambda g: label(g) if g else None))
    shuffled = other.sample(frac=1, random_state=0)
    assert headline(shuffled, **PLAIN).estimate == pytest.approx(headline(table, **PLAIN).estimate)


def test_a_start_within_a_month_and_a_flag_give_the_same_cohorts():
    table = made(n=200)
    expected = headline(table, **PLAIN).estimate
    dated = table.assign(
        t=table.t.map(lambda n: pd.Timestamp(2024, n, 1)),
        g=table.g.map(lambda g: pd.Timestamp(2024, g, 20) if g else None),
    )
    assert headline(dated, **PLAIN).estimate == pytest.approx(expected)
    assert headline(flagged(table), **PLAIN, **BY_FLAG).estimate == pytest.approx(expected)


def test_columns_that_name_the_cohort_or_move_with_the_outcome_are_no_features():
    table = flagged(made(periods=2, starts=(2,), n=3000))
    table["orders"] = table.y + np.random.default_rng(1).normal(0, 0.1, len(table))
    result = liftmart.estimate(table.assign(name="shop " + table.unit.astype(str)), SPEC | BY_FLAG)
    (row,), reasons = result.att.itertuples(), result.trend_checks.features_left_out[0]
    assert abs(row.estimate - 1) < 3 * row.std_error < 0.2
    assert "g (says who began when)" in reasons and "orders (changes over time)" in reasons
    named = headline(table, **BY_FLAG, features=["g"])
    assert (named.status, named.status_code) == ("not_estimable", "no_overlap")


def test_units_treated_from_the_start_or_switched_off_are_named_and_bias_nothing():
    table = flagged(made(n=3000))
    is_off = (table.unit % 5 == 1) & (table.g == 3) & (table.t >= 5)
    table.loc[is_off, ["d", "y"]] -= 1
    table.loc[table.unit % 10 == 0, "d"] = 1
    result = liftmart.estimate(table.drop(columns="g"), SPEC | BY_FLAG)
    assert set(result.cautions.code) == {"trimmed", "switched_off"}
    (checks,) = result.trend_checks.itertuples()
    assert (checks.n_treated_from_start, checks.n_switched_off) == (300, is_off.sum() / 2)
    assert abs(result.att.estimate[0] - 1) < 3 * result.att.std_error[0]


def test_where_everyone_begins_only_the_periods_with_controls_count():
    table = made(n=3000).query("g > 0")
    row = headline(table, **PLAIN)
    assert row.status_code == "no_controls_left" and "From 5 on" in row.status_reason
    assert abs(row.estimate - 1) < 3 * row.std_error
    for none_left in (
        headline(table.query("g == 3")),
        headline(table, control_group="never_treated"),
    ):
        assert (none_left.status, none_left.status_code) == ("not_estimable", "no_controls_left")
    assert headline(table.assign(g=1)).status_code == "no_earlier_period"


def test_rows_that_are_absent_at_random_are_unknown_and_those_with_no_sale_must_be_settled():
    at_random = headline(made(n=3000, absent=0.2).assign(y=lambda t: t.y + 50))
    assert at_random.status == "ok" and abs(at_random.estimate - 1) < 3 * at_random.std_error
    rng, table = np.random.default_rng(0), flagged(made(n=4000))[["unit", "t", "g", "d"]]
    table["y"] = 10 * rng.poisson(rng.gamma(2, 0.5, 4000)[table.unit] + 0.5 * table.pop("d"))
    sales = table[table.y > 0]
    assert (
        headline(sales).status_code == "absent_rows" and headline(sales).status == "not_estimable"
    )
    settled = headline(sales, missing_periods="zero")
    whole = headline(table[table.unit.isin(sales.unit)])
    assert settled.estimate == pytest.approx(whole.estimate) == pytest.approx(5, abs=1)


def test_clusters_widen_the_interval_and_segments_have_their_own_effects():
    table = flagged(made(n=3000, clusters=16))
    table["tier"] = np.where(table.unit % 2, "gold", "plain")
    table["y"] += 2 * table.pop("d") * (table.tier == "gold")
    result = liftmart.estimate(table, SPEC | {"cluster_column": "store", "segments": ["tier"]})
    assert result.att.status_code[0] == "few_clusters"
    assert result.att.std_error[0] > 2 * headline(table, **PLAIN).std_error
    gold, plain = result.segment_effects.sort_values("segment_value").estimate
    assert gold - plain == pytest.approx(2, abs=0.3)


def test_a_code_for_missing_must_be_settled():
    table = made(n=600).assign(y=lambda t: t.y + 50)
    table.loc[(table.t == 6) & (table.g > 0) & (table.unit % 20 == 0), "y"] = -999
    assert headline(table, **PLAIN).status_code == "missing_code"
    settled = headline(table, features=[], missing_values={"y": [-999]})
    assert settled.estimate == pytest.approx(headline(table[table.y > 0], **PLAIN).estimate)


@pytest.mark.parametrize(
    ("change", "keys", "message"),
    [
        (lambda t: pd.concat([t, t[:3]]), {}, "3 rows repeat the 'unit' and 't'"),
        (lambda t: t.assign(s=t.t % 2), {"cluster_column": "s"}, "changes within a unit"),
        (lambda t: t.assign(t=t.t.map("0{}/02/2024".format)), {}, "place in time is not clear"),
        (lambda t: t.assign(t=pd.to_datetime(t.t, unit="D")), {}, "only one of them holds dates"),
        (lambda t: t[t.t == 1], {}, "needs from 2 to"),
        (flagged, {"treatment_column": "d"}, "exactly one of"),
    ],
)
def test_a_table_that_is_no_panel_is_refused_by_name(change, keys, message):
    with pytest.raises((SpecError, DataError), match=message):
        headline(change(made(n=50)), **keys)


def test_the_default_design_points_to_the_right_one():
    table = flagged(made(n=200)).rename(columns={"unit": "store", "t": "month"})
    spec = {"treatment_column": "d", "target_column": "y", "features": ["x0"]}
    with pytest.raises(DataError, match=r"difference_in_differences.*Which design"):
        liftmart.estimate(table, spec | {"id_column": "store"})
    assert "Which design?" in liftmart.estimate(table, spec).att.status_reason[0]
    for amounts in (table.x1, table.month * 5):
        with pytest.raises(SpecError, match=r'"design": "dose".*Which design'):
            liftmart.estimate(table.assign(d=amounts), spec)


def _stores(n=150):
    """The first 60 begin in period 10, and that adds 50."""
    rng, (unit, t) = np.random.default_rng(0), np.divmod(np.arange(n * 14), 14)
    table = pd.DataFrame({"unit": unit, "t": t, "g": 10 * (unit < 60)})
    usual = rng.normal(1000, 200, n)[unit] + rng.normal(0, 20, len(t))
    return table.assign(y=usual + 50 * ((unit < 60) & (t >= 10)))


def test_closed_stores_zeros_are_questioned_and_can_be_left_out():
    table = _stores()
    table.loc[(table.unit >= 140) & (table.t > 10), "y"] = 0
    assert headline(table).status_code == "missing_code"
    assert headline(table, missing_values={"y": []}).status == "ok"
    row = headline(table, missing_values={"y": [0]})
    assert row.status_code == "missing_rows" and row.ci_low < 50 < row.ci_high


def test_larger_takers_are_questioned_only_if_sales_move_in_percent():
    table = _stores().assign(y=lambda t: t.y + 1000 * (t.g > 0))
    assert (
        headline(table.assign(y=table.y * (1 + 0.2 * (table.t >= 10)))).status_code
        == "unequal_sizes"
    )
    assert headline(table.assign(y=table.y + 200 * (table.t >= 10))).status == "ok"


@pytest.mark.parametrize(("day", "code"), [(1, None), (28, "partial_period")])
def test_a_start_late_in_a_month_is_questioned(day, code):
    table, months = _stores(), pd.date_range("2024-01-01", periods=14, freq="MS")
    began = pd.Series(months[10].replace(day=day), table.index).where(table.g > 0)
    assert headline(table.assign(t=months[table.t], g=began)).status_code == code
