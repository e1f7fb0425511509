"""Raw tables whose faults would give a wrong number."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from liftmart.warehouse import plan

pytestmark = pytest.mark.lengthy

TODAY = datetime.now(UTC).date()
LINES = f"""
    select if(id div 200 between 60 and 79, null, id % 200) as customer_id,
        timestamp(date_sub(date '{TODAY}', int(id div 200))) as occurred_at,
        double(pmod(hash(id), 10)) as amount, if(id % 20 = 0, null, 1d) as profit
    from range(200 * 120)
"""
EVENTS = f"""
    select id as customer_id, if(id % 3 = 0, 'joined', 'visited') as event_name,
        timestamp(date_sub(date '{TODAY}', if(id % 3 = 0, 30, 300))) as occurred_at
    from range(200)
"""
CUSTOMERS = f"""
    select decimal(id) + 0.00 as customer_id, id % 7 as age, id % 5 as lifetime_value,
        id % 3 > 0 as is_current,
        if(id % 3 = 0, date_sub(date '{TODAY}', 30), null) as member_since
    from range(200)
"""


def spec(name, days_ago):
    return {
        "analysis_name": name,
        "as_of": str(TODAY - timedelta(days_ago)),
        "lookback_days": 10,
        "action_window_days": 5,
        "horizon_days": 25,
        "outcomes": ["spend", "profit"],
        "actions": [{"event": "joined"}],
        "exclude_features": ["lifetime_*"],
        "cross_fitting": {"repeats": 1},
    }


@pytest.fixture(scope="module")
def project(new_project, spark):
    project = new_project("late")
    for name, query in {"transactions": LINES, "events": EVENTS, "customers": CUSTOMERS}.items():
        project.catalog.replace(name, spark.sql(query))
    project.write("specs/sound.json", spec("sound", 32))
    project.write("seeds/liftmart_checks.csv", "check_name,severity\nyesterday_loaded,block\n")
    assert project.dbt("run", "--select", "+liftmart_verdict").success
    return project


def test_lines_without_a_profit_put_that_outcome_in_doubt(project):
    reasons = dict(project.rows("select outcome, string(nvl(status_reason, '')) from att"))
    assert (
        "5% of the customers' lines" in reasons["profit_25d"]
        and "lines" not in reasons["spend_25d"]
    )
    query = "select observed from liftmart_check_results where subject = 'transactions.profit'"
    assert project.rows(query) == [(100 * 10,)]


def test_only_what_was_known_at_as_of_is_a_feature(project):
    ((layout,),) = project.rows("select layout from liftmart_layouts")
    features = json.loads(layout)["study"]["features"]
    assert [name for name in features if name.startswith("attribute:")] == ["attribute:age"]
    assert project.rows("select count(attributes) from liftmart_features") == [(200,)]
    assert json.loads(layout)["unused"] == ["attribute:member_since"]


def test_a_stopped_feed_is_late_though_it_makes_no_new_run(project, changing, monkeypatch):
    class Later(datetime):
        @classmethod
        def now(cls, tz):
            return datetime.now(tz) + timedelta(4)

    monkeypatch.setattr(plan, "datetime", Later)
    build = project.dbt("run", "--select", "liftmart_plan", "liftmart_verdict")
    assert (
        f"yesterday_loaded: The last day with transactions is {TODAY}"
        in (build.messages["liftmart_verdict"])
    )
    assert "Warning: recent_partitions" in build.output and not build.success


@pytest.mark.slow
def test_missing_days_and_foreign_ids_block_and_the_last_run_stays(project, changing):
    before = project.rows("select * from att order by outcome")
    catalog = project.catalog
    catalog.replace("events", catalog.spark.sql(EVENTS.replace("id as", "id + 1000 as")))
    project.write("specs/sound.json", spec("sound", 137) | {"horizon_days": 100})
    assert not project.dbt("run", "--select", "+liftmart_ledger").success
    ((reason,),) = project.rows("select status_reason from runs where status = 'blocked'")
    assert "for 20 days running" in reason and "0 ids are also in transactions" in reason
    assert project.rows("select * from att order by outcome") == before

    project.write("specs/sound.json", spec("sound", 137))
    assert project.dbt("run", "--select", "+liftmart_calendar_measures").success
    query = "select observed from liftmart_calendar_measures join liftmart_plan using (run_id)"
    assert project.rows(f"{query} where check_name = 'transaction_gap'") == [(18,)]


def test_an_unreadable_valid_from_is_refused(project, changing):
    unreadable = f"select *, 20000101 as valid_from from ({CUSTOMERS})"
    project.catalog.replace("customers", project.catalog.spark.sql(unreadable))
    assert project.dbt("run", "--select", "liftmart_plan").success
    assert "the valid_from '20000101'" in project.rows("select error from liftmart_plan")[0][0]
