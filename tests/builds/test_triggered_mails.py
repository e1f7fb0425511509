"""Mails that go out on any day, by rules that make a plain comparison wrong."""

import numpy as np
import pandas as pd
import pytest

N, N_DAYS, START = 2500, 130, pd.Timestamp("2023-01-01")
ACTIONS = [
    {"event": name, "occurrence": "any", "outcome_starts": "action"}
    for name in ("at_random", "after_a_visit", "now_or_soon")
]


def rows(happened, hour, **columns):
    who, day = np.nonzero(happened)
    at = START + pd.to_timedelta(24 * day + hour, "h")
    return pd.DataFrame({"customer_id": who, "occurred_at": at} | columns)


@pytest.fixture(scope="module")
def att(new_project, spark):
    """at_random adds 20 on its own day, now_or_soon 40 a day later, and after_a_visit nothing."""
    project, rng = new_project("triggered"), np.random.default_rng(0)
    orders, draw = rng.random((N, N_DAYS)) < 0.06, rng.random((3, N, N_DAYS))
    at_random, visit = draw[0] < 0.004, draw[1] < np.where(orders, 0.025, 0.004)
    soon = np.zeros_like(orders)
    for day in range(N_DAYS):  # nobody gets it twice in three weeks
        soon[:, day] = (rng.random(N) < 0.02) & ~soon[:, max(day - 21, 0) : day].any(axis=1)
    lines = [rows(orders, 12, amount=rng.gamma(9, 5, orders.sum()))]
    lines.append(rows(at_random & (draw[2] < 0.2), 15, amount=100.0))
    lines.append(rows(np.roll(soon, 1, axis=1), 12, amount=40.0))
    mails = {"at_random": (at_random, 9), "after_a_visit": (visit, 23), "now_or_soon": (soon, 9)}
    events = [rows(*mail, event_name=name) for name, mail in mails.items()]
    for name, parts in (("transactions", lines), ("events", events)):
        project.catalog.replace(name, spark.createDataFrame(pd.concat(parts)))
    spec = {"analysis_name": "mails", "horizon_days": 21, "actions": ACTIONS}
    spec["as_of"] = {"from": "2023-03-01", "until": "2023-04-15"}
    project.write("specs/mails.json", spec)
    assert project.dbt("run", "--select", "+liftmart_att", "+liftmart_cautions").success
    found = project.frame("select * from att").toPandas().set_index("action")
    codes = dict(project.rows("select action, collect_set(code) from cautions group by action"))
    return found.assign(codes=[codes.get(action, []) for action in found.index])


@pytest.mark.slow
def test_a_purchase_after_the_mail_is_its_effect(att):
    row = att.loc["at_random"]
    assert abs(row["estimate"] - 20) < 3 * row["std_error"] < 12
    assert row["status"] == "ok"


@pytest.mark.slow
def test_a_purchase_before_the_mail_is_in_doubt(att):
    assert "bought_on_the_day" in att.loc["after_a_visit", "codes"]


@pytest.mark.slow
def test_a_mail_that_the_controls_get_soon_after_is_in_doubt(att):
    assert "controls_acted_later" in att.loc["now_or_soon", "codes"]
