"""A dose, a difference in differences and a list, straight from a shop's logs."""

import numpy as np
import pandas as pd
import pytest

from tests.builds.year_of_a_shop import START

pytestmark = pytest.mark.lengthy
N, N_DAYS, HORIZON = 2400, 300, 28
SHARED = {"horizon_days": HORIZON, "cross_fitting": {"repeats": 1}}
FROM_THE_DAY = {"outcome_starts": "action"}
SPECS = {
    "rollout": {
        "design": "difference_in_differences",
        "actions": [{"event": "app", **FROM_THE_DAY}],
    },
    "coupons": {"actions": [{"event": "coupon", "dose": "Percent", **FROM_THE_DAY}]},
    "whom": {"actions": [{"event": "card", **FROM_THE_DAY}, {"event": "joined"}], "targeting": {}},
}


@pytest.fixture(scope="module")
def project(new_project):
    """The app adds 4 a week for good. A coupon adds 3 for each percent, up to 10.

    A card adds 20 for those who use the site, and nothing for the others.
    """
    rng, everyone, project = np.random.default_rng(0), np.arange(N), new_project("designs")
    rate, region = rng.gamma(6, 0.02, N), rng.integers(3, size=N)
    who, when = np.nonzero(rng.random((N, N_DAYS)) < rate[:, None] + 0.03 * region[:, None])
    lines = [(who, when, rng.gamma(9, 1, len(who)))]
    began = np.array([N_DAYS + 1, 200, 186])[region]
    for week in range(20):
        lines.append((everyone, began + 7 * week + rng.integers(7, size=N), np.full(N, 4.0)))
    past = np.bincount(who[when < 90], minlength=N)
    percent = 5 * np.clip(np.round(past / 8 + rng.normal(0, 1.2, N)), 1, 4)
    mailed = everyone[rng.random(N) < 0.7]
    lines.append(
        (mailed, 95 + rng.integers(HORIZON, size=len(mailed)), 3 * np.minimum(percent, 10)[mailed])
    )
    uses_site, got_card = everyone % 2 == 0, rng.random(N) < 0.4
    gainers = everyone[uses_site & got_card]
    lines.append(
        (gainers, 140 + rng.integers(HORIZON, size=len(gainers)), np.full(len(gainers), 20.0))
    )
    joiners = everyone[rng.random(N) < 0.3]
    joined = rng.integers(95, 260, len(joiners))
    sales = pd.DataFrame(np.hstack(lines).T, columns=["customer_id", "day", "amount"])
    events = pd.concat(
        [
            pd.DataFrame({"customer_id": everyone, "day": began, "event_name": "app"}),
            *(
                pd.DataFrame({"customer_id": everyone[uses_site], "day": day, "event_name": "site"})
                for day in range(5, N_DAYS, 20)
            ),
            pd.DataFrame({"customer_id": everyone[got_card], "day": 140, "event_name": "card"}),
            pd.DataFrame({"customer_id": joiners, "day": joined, "event_name": "joined"}),
            pd.DataFrame(
                {
                    "customer_id": mailed,
                    "day": 95,
                    "event_name": "coupon",
                    "percent": percent[mailed],
                }
            ),
        ]
    )
    for name, rows in (("transactions", sales), ("events", events)):
        rows = rows[rows["day"] < N_DAYS].astype({"customer_id": int})
        rows = rows.assign(occurred_at=START + pd.to_timedelta(rows.pop("day"), "D"))
        project.catalog.replace(name, project.catalog.spark.createDataFrame(rows))
    for name, spec in SPECS.items():
        project.write(f"specs/{name}.json", SHARED | spec | {"analysis_name": name})
    costs = "analysis_name,cost_per_taker,margin_rate\n,1,0.5\nwhom,4,\n"
    project.write("seeds/liftmart_action_costs.csv", costs)
    build = project.dbt("run")
    assert build.success, build.messages["liftmart_verdict"]
    project.first_build, project.got_card = build, got_card
    return project


def mart(project, name, action):
    return project.frame(f"select * from {name} where action = '{action}'").toPandas()


def test_a_rollout_is_measured_against_those_who_have_not_begun(project):
    (row,) = mart(project, "att", "app").itertuples()
    assert (row.design, row.status) == ("difference_in_differences", "ok")
    assert abs(row.estimate - 16) < 3 * row.std_error < 4
    curve = mart(project, "effect_curve", "app")
    assert (4 * (curve["period"] >= 0)).between(curve["band_low"], curve["band_high"]).all()
    assert len(mart(project, "cohort_effects", "app")) == 2
    assert mart(project, "trend_checks", "app")["n_earlier_periods"][0] == 8
    assert "doubly_robust" in set(mart(project, "method_comparison", "app")["method"])


def test_a_coupons_size_is_compared_among_those_who_got_one(project):
    (row,) = mart(project, "att", "coupon").itertuples()
    assert (row.design, row.estimand) == ("dose", "slope") and 0.6 * N < row.n_treated < 0.8 * N
    curve = mart(project, "dose_response", "coupon").set_index("dose").sort_index()
    truth = pd.Series([0, 15, 15, 15], [5.0, 10.0, 15.0, 20.0])
    assert truth.between(curve["band_low"], curve["band_high"]).all()
    assert list(curve.index[curve["is_best_dose"]]) == [10]
    assert curve["net_value"][10] == pytest.approx(curve["estimate"][10] / 2 - 5)
    project.liftmart("report")


def test_the_list_is_for_everyone_who_is_eligible_today_at_the_seeds_prices(project):
    listed = project.frame("select * from recommendations").toPandas()
    listed = listed.set_index(listed["customer_id"].astype(int)).sort_index()
    is_worth_it = (listed.index % 2 == 0) & ~project.got_card
    gets_card = listed["action"] == "card"
    assert (
        len(listed) == N and is_worth_it[gets_card].all() and gets_card[is_worth_it].mean() > 0.85
    )
    (promised,) = project.rows("select * from policy_value where is_chosen")
    assert promised["ci_low"] < (20 * 0.5 - 4) * gets_card.mean() < promised["ci_high"]
    assert ":site is over" in mart(project, "policy_rules", "card")["condition"][0]
    assert "Targeting clearly earns more" in project.first_build.output
