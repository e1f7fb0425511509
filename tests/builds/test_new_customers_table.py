"""A wide table of customers, with names and addresses, arrives after the views were made."""

import json

import numpy as np
import pandas as pd
import pytest

pytestmark = pytest.mark.slow

N = 900
SPEC = {
    "analysis_name": "club",
    "as_of": "2024-01-21",
    "lookback_days": 20,
    "action_window_days": 5,
    "horizon_days": 10,
    "actions": [{"event": "joined"}],
    "features": ["in_town"],
    "exclude_features": ["measure_*"],
    "cross_fitting": {"repeats": 1},
}


@pytest.fixture(scope="module")
def project(new_project):
    """Joining does nothing. Those in town join more often, and spend 100 more after as_of."""
    project, rng, ids = new_project("arrivals"), np.random.default_rng(0), np.arange(N)
    in_town = ids % 2 == 0
    who, day = np.repeat(ids, 4), np.tile([0, 10, 25, 35], N) + np.repeat(ids % 10, 4)
    amount = rng.gamma(9, 2, 4 * N) + 100 * in_town[who] * (day // 5 - 5 == (ids[who] % 10) // 5)
    joiners = ids[rng.random(N) < np.where(in_town, 0.6, 0.2)]
    start = pd.Timestamp("2024-01-01 12:00")
    tables = {
        "lines": {
            "customer_id": who,
            "occurred_at": start + pd.to_timedelta(day, "D"),
            "amount": amount,
            "category": np.where(who < 3, "tiny", "food"),
        },
        "events": {"customer_id": joiners, "occurred_at": "2024-01-22", "event_name": "joined"},
        "customers": {
            "customer_id": ids,
            "in_town": in_town,
            "email": [f"{i}@example.invalid" for i in ids],
            "first_name": rng.choice(["Aa", "Bb", "Cc", "Dd", "Ee"], N),
            "card": 4_000_000_000 + 7 * ids,
            "village": np.where(ids < 7, "tiny", "large"),
        }
        | {f"measure_{j}": rng.random(N).round(2) for j in range(200)},
    }
    for name, columns in tables.items():
        pd.DataFrame(columns).to_csv(project.folder / f"{name}.csv", index=False)
    for name in ("lines", "events"):
        project.liftmart("load", name, project.folder / f"{name}.csv")
    project.write("models/transactions.sql", "select * from arrivals.lines")
    project.write("specs/club.json", SPEC)
    assert project.dbt("run", "--select", "+liftmart_stg_customers").success
    project.liftmart("load", "customers", project.folder / "customers.csv")
    marts = "transactions+,+liftmart_segment_effects transactions+,+liftmart_att"
    assert project.dbt("run", "--select", marts).success
    return project


def test_a_selection_that_leaves_out_the_stale_view_still_adjusts_for_the_new_table(project):
    ((estimate, error),) = project.rows("select estimate, std_error from att")
    assert abs(estimate) < 3 * error < 5


def test_a_staging_view_that_is_too_long_to_store_holds_nothing_back(project):
    assert project.dbt("run", "--select", "liftmart_stg_customers").success


def test_no_mart_names_a_person_or_a_group_of_under_ten(project):
    segments = project.rows("select segment, segment_value from segment_effects order by all")
    assert segments == [("in_town", "false"), ("in_town", "true"), ("village", "large")]
    ((layout,),) = project.rows("select layout from liftmart_layouts")
    unnamed = {"attribute:village=(rare value 1)", "spend_in:(rare value 1)"}
    assert unnamed <= set(json.loads(layout)["study"]["features"])
    for findings in ("liftmart_effects", "liftmart_model_reviews"):
        assert not project.rows(f"select * from {findings} where finding rlike '[=:]tiny|@example'")
