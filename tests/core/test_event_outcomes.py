"""Lines without a value never pass silently into an outcome."""

from datetime import date

import pytest

from liftmart.packing.event_outcomes import event_outcome

WINDOW = {"outcome_start": date(2024, 1, 1), "data_complete_through": date(2024, 1, 31)}


def day(number, no_amount=0, no_profit=0):
    """A thousand lines of customers, and as many of guests."""
    return {
        "occurred_on": date(2024, 1, number),
        "n_rows": 2000,
        "n_without_customer": 1000,
        "n_left_out": 1000 + no_amount,
        "n_without_profit": no_profit,
    }


@pytest.mark.parametrize(
    ("name", "first", "doubt", "refusal"),
    [
        ("profit_2d", day(1, 10, 10), "", ""),
        ("spend_2d", day(1, 0, 800), "", ""),
        ("spend_2d", day(1, 100), "5% of the customers' lines", ""),
        ("profit_2d", day(1, 0, 800), "", "40% of the customers' lines"),
    ],
)
def test_blank_lines_in_the_window_bring_a_doubt_and_then_a_refusal(name, first, doubt, refusal):
    found = event_outcome(name, 2, WINDOW, [first, day(2), day(3, 1000)], 50)
    for said, words in (("".join(found.doubts), doubt), (found.unavailable or "", refusal)):
        assert said.startswith(words) and bool(said) == bool(words)
