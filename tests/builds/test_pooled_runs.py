"""Event specs over the whole history, against a shop whose effects are known."""

from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

from liftmart.report.marts import read_marts
from liftmart.report.render import render
from tests.builds import year_of_a_shop as shop
from tests.builds.reading_reports import action_pages

MAILED = {"occurrence": "any", "outcome_starts": "action"}
SPEC = {
    "analysis_name": "year",
    "horizon_days": shop.HORIZON,
    "outcomes": [
        "spend",
        "retained",
        {"event": "called"},
        {"spend_in": "tea"},
        {"spend_outside": "tea"},
        {"spend_outside": "own"},
        {"table": "usage", "column": "minutes"},
    ],
    "actions": [
        {"event": ["letter_a", "letter_b"], "name": "letter", **MAILED},
        {"event": "voucher", **MAILED},
        {"event": "leaflet", **MAILED},
        {"event": "joined"},
        {"event": "signed_up"},
        {"event": "account"},
        {"first_purchase_in": "tea"},
    ],
    "negative_controls": 6,
    "placebo": True,
    "compare_with": "difference_in_differences",
    "model_stages": [
        {"stage": "outcome_model", "algorithm": "ridge"},
        {"stage": "propensity_model", "algorithm": "logistic"},
    ],
}


def load(project, tables):
    for name, rows in tables.items():
        project.catalog.replace(name, project.catalog.spark.createDataFrame(rows))


@pytest.fixture(scope="module")
def project(new_project):
    project = new_project("pooled")
    load(project, shop.tables())
    project.write("specs/year.json", SPEC)
    project.write("seeds/liftmart_action_costs.csv", "cost_per_taker,margin_rate\n19.5,0.5\n")
    project.first_build = project.dbt("run")
    assert project.first_build.success, project.first_build.messages["liftmart_verdict"]
    return project


def mart(project, name, action, outcome="spend"):
    query = f"select * from {name} where action = '{action}' and outcome = '{outcome}_56d'"
    return project.frame(query).toPandas()


@pytest.mark.parametrize(
    ("action", "outcome", "truth"),
    [
        ("letter", "spend", shop.FADING.sum()),
        ("letter", "spend_in:tea", 0),
        ("voucher", "spend", shop.VOUCHER),
        ("voucher", "spend_in:tea", shop.VOUCHER),
        ("voucher", "spend_outside:tea", 0),
        ("voucher", "events:called", 1),
        ("voucher", "sum:usage.minutes", shop.MINUTES),
        ("leaflet", "spend", 0),
        ("joined", "spend", 8 * shop.CLUB_A_WEEK),
        ("signed_up", "spend", shop.WELCOME),
        ("account", "spend", 0),
        ("first_purchase_in:tea", "spend_outside:own", 0),
    ],
)
def test_the_planted_effects_are_found(project, action, outcome, truth):
    (row,) = mart(project, "att", action, outcome).itertuples()
    assert abs(row.estimate - truth) < 3 * row.std_error < 18


def test_there_is_one_result_for_each_action_and_outcome_and_one_row_for_each_taker(project):
    att = project.frame("select * from att").toPandas()
    assert len(att) == 7 * 7 and set(att["as_of"].astype(str)) == {"2023-04-01"}
    assert "pooling 9 action windows" in project.first_build.output
    assert mart(project, "att", "voucher", "spend_outside:own")["status"][0] == "not_estimable"
    letter, takers = mart(project, "att", "letter"), mart(project, "htt", "letter")
    assert takers["customer_id"].is_unique and takers["n_takings"].max() == 3
    assert takers["n_takings"].sum() == letter["n_treated"][0]


def test_a_campaign_that_only_anothers_takers_got_is_named_as_part_of_its_effect(project):
    query = "select distinct action, message from cautions where code = 'same_day_campaign'"
    ((action, message),) = project.rows(query)
    assert action == "voucher" and "'leaflet'" in message


def test_members_who_buy_each_week_are_all_retained(project):
    (row,) = mart(project, "att", "joined", "retained").itertuples()
    assert row.is_rate and row.baseline + row.estimate == pytest.approx(1) and row.ci_low > 0.1


def test_a_campaigns_dates_are_its_cohorts(project):
    cohorts = mart(project, "cohort_effects", "letter")
    mailed = shop.START + pd.to_timedelta(shop.MAILING_DAYS, "D")
    assert sorted(cohorts["window_start"]) == list(mailed.date)
    assert (abs(cohorts["estimate"] - shop.FADING.sum()) < 3 * cohorts["std_error"]).all()


@pytest.mark.parametrize(
    ("action", "after"), [("letter", shop.FADING), ("joined", [shop.CLUB_A_WEEK] * 8)]
)
def test_the_band_holds_the_planted_curve_and_no_fee(project, action, after):
    curve = mart(project, "effect_curve", action).sort_values("period")
    truth = np.concatenate([np.zeros(8), after])
    assert list(curve["period"]) == list(range(-8, 8))
    assert ((curve["band_low"] < truth) & (truth < curve["band_high"])).all()
    assert (curve["band_high"] - curve["band_low"]).max() < 10
    assert curve["running_total"].iloc[-1] == pytest.approx(curve["estimate"].iloc[8:].sum())


def test_the_cost_is_paid_back_when_the_running_total_covers_it(project):
    # Half of 24 + 12 is under 19.5, and half of 24 + 12 + 6 is over.
    assert mart(project, "action_value", "letter")["payback_days"][0] == 21
    assert mart(project, "action_value", "voucher")["payback_days"].isna().all()


def test_made_up_actions_calibrate_the_real_ones(project):
    query = "select * from negative_control_summary where outcome = 'spend_56d'"
    ((summary),) = project.rows(query)
    assert summary["n_controls"] == 6 and summary["n_covering_zero"] >= 5
    (row,) = mart(project, "att", "letter").itertuples()
    assert row.calibrated_ci_high - row.calibrated_ci_low > row.ci_high - row.ci_low


def test_the_details_and_the_placebo_are_pooled_too(project):
    details = project.frame("select * from action_details").toPandas().set_index("action")
    assert (
        set(details.index[details["of_newcomers"]]) == {"signed_up", "account"}
        and len(details) == 7
    )
    assert details.loc["joined", "n_windows"] == 6
    assert 0.01 < details.loc["joined", "share_of_controls_taking_later"] < 0.06
    assert mart(project, "placebo_effects", "joined")["estimate"].notna().any()


def test_the_report_draws_the_curves(project):
    pages = action_pages(render(read_marts(lambda sql: project.frame(sql).toArrow())))
    (page,) = (page for page in pages if "</a> letter <small>" in page)
    assert all(words in page for words in ("Week by week", "<b>21 days</b>", "By start date"))


@pytest.mark.parametrize("as_of", ["2023-04-21", "2023-07-30"])
def test_no_windows_features_see_its_future(project, as_of):
    """They are what pandas makes of the rows before it, though later windows read later rows."""
    query = f"""
        select int(customer_id) as customer_id, features from liftmart_features
        join liftmart_windows using (run_id, period, window_number)
        join liftmart_cohort using (run_id, period, window_number, customer_id)
        where period = 'main' and first_day is null and as_of = '{as_of}'
    """
    found = pd.DataFrame.from_dict(dict(project.rows(query)), orient="index").fillna(0)
    day = pd.Timestamp(as_of)
    past = {name: rows[rows["occurred_at"] < day] for name, rows in shop.tables().items()}
    lines, events = past["transactions"], past["events"]
    lately, scale = day - timedelta(30), 365 / (day - shop.START).days
    expected = {
        "spend_30d": lines["amount"] * (lines["occurred_at"] >= lately),
        "spend_lookback": lines["amount"] * scale,
        "spend_in:tea": lines["amount"] * (lines["category"] == "tea") * scale,
        "events_30d:called": (events["event_name"] == "called") * (events["occurred_at"] >= lately),
        "earlier:voucher": events["event_name"] == "voucher",
        "past_lookback:sum:usage.minutes": past["usage"]["minutes"] * scale,
    }
    owners = [lines] * 3 + [events] * 2 + [past["usage"]]
    for (name, values), rows in zip(expected.items(), owners, strict=True):
        totals = values.groupby(rows["customer_id"].to_numpy()).sum().reindex(found.index).fillna(0)
        assert len(found) > 3000 and np.allclose(found.get(name, 0), totals, atol=1e-5), name


@pytest.mark.slow
def test_other_rows_from_some_day_on_change_no_earlier_window_and_the_run_moves_on_with_the_data(
    project, changing
):
    def features(run):
        query = f"""
            select as_of, customer_id, array_sort(map_entries(features)) as features
            from liftmart_features join liftmart_windows using (run_id, period, window_number)
            join liftmart_cohort using (run_id, period, window_number, customer_id)
            where run_id = '{run}' and period = 'main' and first_day is null
        """
        return {(str(day), who): row for day, who, row in project.rows(query)}

    def changed(rows):
        """From 30 June on everything is someone else's, and there is one more month of it."""
        is_later = rows["occurred_at"] >= "2023-06-30"
        rows = rows.assign(customer_id=(rows["customer_id"] + is_later) % shop.N)
        more = rows[rows["occurred_at"] > rows["occurred_at"].max() - timedelta(35)]
        return pd.concat([rows, more.assign(occurred_at=more["occurred_at"] + timedelta(35))])

    ((old_run,),) = project.rows("select run_id from runs")
    load(project, {name: changed(rows) for name, rows in shop.tables().items()})
    assert project.dbt("run", "--select", "+liftmart_features").success
    ((new_run,),) = project.rows("select run_id from liftmart_plan")
    old, new = features(old_run), features(new_run)
    same = pd.DataFrame([(key[0], old[key] == new[key]) for key in old.keys() & new.keys()])
    shares = same.groupby(0)[1].mean()
    assert list(shares[:"2023-06-30"]) == [1] * 5 and (shares["2023-07-01":] < 0.5).all()
    assert max(new)[0] == "2023-09-28" and len({day for day, _ in new}) == 9


def test_a_difference_in_differences_stands_beside_the_default_design(project):
    rows = mart(project, "method_comparison", "joined").set_index("method")
    beside = rows.loc["difference_in_differences"]
    assert abs(beside.estimate - 8 * shop.CLUB_A_WEEK) < 0.8 * beside.interval_width < 30
    assert beside.agrees
    # The letter came with most vouchers, and only the default design can tell the two apart.
    assert not mart(project, "method_comparison", "voucher").set_index("method").agrees[beside.name]
    reasons = mart(project, "att_by_method", "voucher").set_index("method").status_reason
    assert "other campaigns" in reasons[beside.name]
    assert set(mart(project, "att", "voucher")["design"]) == {"observational"}
    methods = mart(project, "att_by_method", "voucher", "retained").set_index("method")
    assert methods["status_code"]["difference_in_differences"] == "no_earlier_period"
