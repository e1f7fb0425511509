"""Which action windows and which horizon a spec gets from its logs."""

from collections import Counter
from datetime import date, datetime, timedelta

import pytest

from liftmart.errors import SpecError
from liftmart.events.extent import Extent, extent_of
from liftmart.events.windows import Calendar, is_campaign
from liftmart.spec.reading import parse_spec

START = date(2023, 1, 1)
DAILY = Counter({START + timedelta(day): 20 for day in range(365)})
MAILED = Counter({date(2023, month, 10): 500 for month in (2, 5, 8, 12)})


def chosen(n_days=365, events=None, **keys):
    spec = parse_spec({"analysis_name": "a", "actions": [{"event": "joined"}]} | keys, "spec")
    log = Extent(START, START + timedelta(n_days - 1))
    return Calendar(spec, log, {"joined": events or DAILY}).choose()


def starts(*arguments, **keys):
    return [str(window.as_of) for window in chosen(*arguments, **keys)[0]]


def days(*rows):
    return [
        {"source_name": "transactions", "n_rows": n_rows, "n_left_out": n_left_out}
        | {"occurred_on": date.fromisoformat(at[:10]), "last_at": datetime.fromisoformat(at)}
        for at, n_rows, n_left_out in rows
    ]


def test_a_half_day_is_not_complete():
    times = "2017-01-01 21:00", "2017-12-30 21:00", "2017-12-31 11:00"
    log = extent_of(days(*((at, 5, 1) for at in times), ("2018-01-31 21:00", 5, 5)))
    assert log == (date(2017, 1, 1), date(2017, 12, 30))


def test_stray_dates_do_not_lengthen_the_log():
    sizes = {"1970-01-01": 500, "2017-01-09": 1, "2017-06-01": 900, "2017-07-12": 900}
    sizes |= {"2017-07-13": 900, "2017-07-21": 2, "2099-12-31": 500}
    log = extent_of(days(*((f"{day} 21:00", size, 0) for day, size in sizes.items())))
    assert log == (date(2017, 6, 1), date(2017, 7, 13))


def test_every_window_that_fits_is_used_and_new_data_only_adds_more():
    windows, horizons = chosen()
    assert horizons == [90] and windows[0].as_of == START + timedelta(90) and len(windows) == 6
    assert starts(389, horizon_days=90) == starts()
    assert starts(390, horizon_days=90) == [*starts(), "2023-09-28"]


@pytest.mark.parametrize(("n_days", "horizon"), [(1500, 365), (730, 180), (200, 30), (70, 7)])
def test_the_horizon_fits_the_log(n_days, horizon):
    early = Counter({day: 20 for day in DAILY if (day - START).days < n_days // 2})
    assert chosen(n_days, early)[1] == [horizon]


def test_the_horizon_is_shorter_where_that_is_all_that_the_campaigns_allow():
    assert chosen(events=Counter({date(2023, 11, 15): 500}))[1] == [30]


def test_a_date_keeps_its_year_and_latest_ends_with_the_data():
    assert chosen(as_of="2023-06-01")[1] == [365]
    (window,), _ = chosen(as_of="latest", horizon_days=60)
    assert window.outcome_start + timedelta(60) == date(2024, 1, 1)


def test_from_and_until_bound_the_starts():
    between = {"from": "2023-03-01", "until": "2023-04-30"}
    assert starts(as_of=between) == ["2023-03-01", "2023-03-31", "2023-04-30"]
    with pytest.raises(SpecError, match="only from 2023-01-29 to 2023-09-03"):
        chosen(as_of={"from": "2023-11-01"}, horizon_days=90)


def test_a_campaigns_dates_are_its_windows():
    assert starts(events=MAILED, horizon_days=90) == ["2023-05-10", "2023-08-10"]
    from_the_day = [{"event": "joined", "outcome_starts": "action"}]
    (window,), _ = chosen(events=MAILED, as_of="2023-05-01", actions=from_the_day)
    assert window.outcome_start == window.as_of == date(2023, 5, 10)
    assert not is_campaign(DAILY) and not is_campaign(Counter(dict.fromkeys(MAILED, 2)))


def test_latest_is_a_campaigns_last_date_that_fits():
    assert starts(events=MAILED, horizon_days=90, as_of="latest") == ["2023-08-10"]


def test_too_short_a_log_is_told_how_much_is_needed():
    with pytest.raises(SpecError, match=r"covers 100 days.*at least 148: 28 days of history"):
        chosen(100, horizon_days=90)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"as_of": "newest"}, "'latest'"),
        ({"as_of": {"form": "2023-01-01"}}, "Did you mean 'from'"),
        ({"as_of": {"from": "2023-02-01", "until": "2023-01-01"}}, "is before from"),
        ({"outcomes": [{"spend_in": "own"}]}, "there is none"),
        ({"outcomes": [{"table": "visits"}]}, "table needs column"),
        ({"outcomes": ["retention"]}, "or 'retained', not 'retention'"),
        ({"actions": [{"first_purchase_in": "a", "outcome_starts": "action"}]}, "Leave it out"),
        ({"actions": [{"event": "a"}, {"event": "b", "name": "a"}]}, "listed twice"),
        ({"negative_controls": ["*"]}, "name each action"),
    ],
)
def test_a_question_that_has_no_answer_is_refused(keys, words):
    with pytest.raises(SpecError, match=words):
        chosen(**keys)
