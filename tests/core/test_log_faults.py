"""A fault in the logs counts by how far it could move a result."""

from datetime import date, timedelta

import numpy as np
import pytest

from liftmart.events.log_faults import Logs, pooled

START = date(2024, 1, 1)
DAY = np.arange(300)
AS_OF, OUTCOME, END = 180, 210, 300
WEEK = np.array([1, 1, 1, 1.2, 1.5, 2, 0])[DAY % 7]


def on(day):
    return START + timedelta(int(day))


def logs(level=1.0, events=1.0, closures=(), given=False, unit=1.0, **shares):
    """`shares` of each day's lines are guests, blanks and so on."""
    rng = np.random.default_rng(0)
    days, sizes = [], np.log(20 * unit) + rng.normal(0, 0.05, len(DAY))
    for source, rows in (
        ("transactions", 3 * rng.poisson(150 * WEEK * level)),
        ("events", rng.poisson(40 * events + 0 * DAY)),
    ):
        counts = {
            name: (rows * shares.get(name, 0) * (source != "events")).astype(int)
            for name in ("n_without_customer", "blank", "n_without_profit", "n_repeated")
        }
        counts |= {"n_rows": rows, "n_left_out": counts["n_without_customer"] + counts["blank"]}
        days += [
            {"source_name": source, "occurred_on": on(d), "mean_log_amount": sizes[d]}
            | {n: int(c[d]) for n, c in counts.items()}
            for d in DAY
            if rows[d]
        ]
    window = {
        "data_start": 0,
        "lookback_start": 0,
        "as_of": AS_OF,
        "action_end": OUTCOME,
        "outcome_start": OUTCOME,
        "outcome_end": END,
        "data_complete_through": END - 1,
    }
    return Logs({name: on(day) for name, day in window.items()}, days, list(closures), 0.0, given)


def reach(faults, estimate=100.0, level=0.0):
    return {f.doubt.code: f.for_result(estimate, 0, level, 0.3).could_move_by for f in faults}


def of_spend(found, **result):
    return reach(found.faults_of_outcome("spend", 90), **result)


def between(first, last):
    return (first <= DAY) & (last >= DAY)


@pytest.mark.parametrize(
    "level",
    [
        1.0,
        np.exp(-DAY / 150),
        1 + DAY / 100,
        1 + between(255, 280),
        1 + 0.4 * np.sin(DAY / 58),
        0.02,
    ],
    ids=["steady", "declining", "growing", "after a peak", "seasonal", "tiny"],
)
def test_an_ordinary_calendar_has_no_fault_that_matters(level):
    assert max(of_spend(logs(level)).values(), default=0) < 5


@pytest.mark.parametrize(("kept", "days"), [(0.0, 14), (0.5, 28)])
def test_a_gap_counts_by_its_share_of_the_window_unless_it_was_a_closure(kept, days):
    level = np.where(between(230, 229 + days), kept, 1)
    assert of_spend(logs(level)) == {"sales_gap": pytest.approx(100 * 14 / 76, rel=0.15)}
    assert not of_spend(logs(level, closures=[(on(230), on(229 + days))]))
    assert not of_spend(logs(np.roll(level, -150)))


@pytest.mark.parametrize("level", [np.where(DAY < 286, 1, 0.5), np.clip((300 - DAY) / 14, 0, 1)])
def test_a_thin_tail_refuses_until_the_spec_says_that_it_is_complete(level):
    (fault,) = logs(level).faults_of_outcome("spend", 90)
    assert fault.doubt.refuses and "data_complete_through" in fault.doubt.remedy
    assert fault.share_of_effect == pytest.approx(7 / 83, rel=0.25)
    assert not of_spend(logs(level, given=True)) and not logs(level).faults_of_outcome("spend", 60)


def test_a_stopped_feed_of_events_dilutes_by_the_takers_that_it_missed():
    stopped = logs(events=DAY < AS_OF + 20)
    assert reach(stopped.faults_of_action(False, 0.3)) == {
        "events_gap": pytest.approx(100 * 150 / 850)
    }
    assert not stopped.faults_of_action(True, 0.3)
    assert not logs(events=DAY == AS_OF).faults_of_action(False, 0.3)
    assert "events_gap" in reach(logs(events=~between(185, 195)).faults_of_action(False, 0.3))


def test_repeats_count_for_spend_and_not_for_orders():
    assert of_spend(logs(n_repeated=0.2)) == {"repeated_lines": pytest.approx(20, rel=0.02)}
    assert not logs(n_repeated=0.2).faults_of_outcome("orders", 90)


def test_guests_can_fake_an_effect_only_if_their_share_changes():
    steady, falling = (
        logs(n_without_customer=share) for share in (0.2, np.where(DAY < OUTCOME, 0.2, 0.14))
    )
    assert of_spend(steady) == {"guest_lines": pytest.approx(25, rel=0.02)}
    assert of_spend(steady, estimate=0, level=100) == {"guest_lines": 0}
    assert of_spend(falling, estimate=0, level=100)["guest_lines"] == pytest.approx(18, abs=3)


def test_blank_lines_bring_a_doubt_and_then_a_refusal():
    assert of_spend(logs(blank=0.05), level=100) == {"blank_values": pytest.approx(5, rel=0.05)}
    assert not of_spend(logs(n_without_profit=0.4))
    refusal = logs(n_without_profit=0.4).unavailable("profit", 90, on(OUTCOME))
    assert refusal.message.startswith("40% of the customers' lines")


def test_a_new_currency_counts_inside_the_outcome_window_and_a_sale_does_not():
    (fault,) = logs(unit=np.where(DAY < 250, 1, 0.5)).faults_of_outcome("spend", 90)
    assert str(on(250)) in fault.doubt.message and fault.share_of_effect == pytest.approx(
        1, abs=0.1
    )
    assert not of_spend(logs(unit=np.where(DAY < 200, 1, 100)))
    assert not of_spend(logs(unit=np.where(between(240, 247), 0.5, 1)))
    assert not of_spend(logs(unit=np.where(between(215, 240), 0.5, 1)))


@pytest.mark.parametrize(
    ("first", "last", "share"), [(215, 284, 0.47), (240, 299, 0.4), (265, 285, 0.14)]
)
def test_a_long_or_ended_outage_is_a_gap(first, last, share):
    found = logs(np.where(between(first, last), 0.4, 1), given=True)
    assert of_spend(found) == {"sales_gap": pytest.approx(100 * share / (1 - share), rel=0.25)}
    assert last == 299 or "late_tail" not in of_spend(logs(np.where(between(first, last), 0.4, 1)))


def test_a_fault_in_one_window_counts_by_its_share_of_the_takers():
    gap = logs(np.where(between(230, 243), 0, 1)).faults_of_outcome("spend", 90)
    assert reach(pooled([(0.25, gap), (0.75, [])])) == {
        "sales_gap": pytest.approx(reach(gap)["sales_gap"] / 4)
    }


def test_a_stopped_feed_of_events_understates_a_count_of_them():
    stopped = logs(events=DAY < OUTCOME + 60)
    assert reach(stopped.faults_of_outcome("events:called", 90)) == {
        "events_gap": pytest.approx(50)
    }
