"""A panel's periods, from columns of numbers, dates, or text such as 2024-03 and 2024Q1."""

import re
from contextlib import suppress
from datetime import date, timedelta
from functools import partial

import numpy as np

from liftmart.errors import SpecError
from liftmart.limits import MAX_PERIODS
from liftmart.tables.layout import MISSING, Panel
from liftmart.tables.table import Table
from liftmart.tables.values import NO_ANSWER, plain_value

EPOCH = date(1970, 1, 1)
NEVER = ("never", "none", *NO_ANSWER)
# 03/04/2024 could be in either of two months.
UNAMBIGUOUS = re.compile(r"\d{4}\D.*|.*[A-Za-z].*\d{4}")
MAX_STARTS = 20_000
UNITS = {"day": (1, 1), "week": (7, 7), "month": (28, 31), "quarter": (89, 92), "year": (365, 366)}
CLOCK_CHANGE = 0.06  # days


def _is_number(text: str) -> bool:
    return plain_value(text).replace(".", "", 1).lstrip("-").isdigit()


def _read(key: str, name: str, text: str) -> float:
    """A number as it is, and a date as its days since 1970."""
    import pandas as pd

    with suppress(ValueError):
        return float(text)
    with suppress(ValueError):
        return (date.fromisoformat(text) - EPOCH).days
    with suppress(ValueError):
        if UNAMBIGUOUS.fullmatch(text):
            return float((pd.Period(text).start_time - pd.Timestamp(EPOCH)) / timedelta(1))
    raise SpecError(
        f"{key}: {name!r} has the value {text!r}, whose place in time is not clear. Use numbers,"
        " dates, or text such as 2024-03, 2024Q1 or 2024-W05."
    )


def _ends(periods: np.ndarray) -> np.ndarray:
    """A date names the period that it begins, unless all are the last days of months."""
    gaps = np.diff(periods)
    if all((EPOCH + timedelta(int(day) + 1)).day == 1 for day in periods):
        return np.asarray(periods + 1 - CLOCK_CHANGE)
    usual = min(np.median(gaps), 366)
    lengths = np.append(np.where(gaps < 1.15 * usual, gaps, usual), usual)
    return np.asarray(periods + lengths - np.minimum(CLOCK_CHANGE, lengths / 4))


def plan_panel(
    table: Table, time: str, first_treated: str | None
) -> tuple[Panel, dict[str, dict[str, float]]]:
    """The periods, and the numbers that the text in either column stands for."""
    counts = table.value_counts([time], MAX_PERIODS)[time]
    if not 2 <= counts.distinct <= MAX_PERIODS:
        raise SpecError(
            f"time_column: {time!r} has {counts.distinct:,} values, and a panel needs from 2 to"
            f" {MAX_PERIODS:,} periods. Give one row for each unit and week or month."
        )
    if blank := dict(counts.commonest).get(MISSING):
        raise SpecError(f"time_column: {blank:,} rows have no {time!r}. Fill it in or drop them.")
    read = partial(_read, "time_column", time)
    numbers = {text: read(text) for text, _ in counts.commonest}
    labels = sorted(numbers, key=numbers.__getitem__)
    periods = np.array([numbers[label] for label in labels])
    if not np.diff(periods).all():
        twins = labels[np.diff(periods).argmin() :][:2]
        raise SpecError(
            f"time_column: {twins[0]!r} and {twins[1]!r} are one period. Spell it once."
        )
    are_dates = table.is_time(time) or (table.is_text(time) and not _is_number(labels[0]))
    ends, step = _ends(periods) if are_dates else periods, np.median(np.diff(periods))
    # A time's text is in the session's zone, and its number in UTC.
    shift = table.ranges([time])[1][0].low - periods[0] if table.is_time(time) else 0.0
    unit = next((u for u, (low, high) in UNITS.items() if are_dates and low <= step <= high), None)
    panel = Panel(
        periods=list(periods + shift),
        labels=[plain_value(x) if _is_number(x) else x.removesuffix(" 00:00:00") for x in labels],
        ends=list(ends + shift),
        unit=unit or "period",
        days=[str(EPOCH + timedelta(int(day))) for day in periods] if are_dates else None,
    )
    coded = {time: numbers} if table.is_text(time) else {}
    if first_treated:
        coded |= _starts(table, first_treated, time, are_dates)
    return panel, coded


def _starts(table: Table, name: str, time: str, are_dates: bool) -> dict[str, dict[str, float]]:
    key, coded, has_dates = "first_treated_column", {}, table.is_time(name)
    if table.is_text(name):
        counts = table.value_counts([name], MAX_STARTS)[name]
        if counts.distinct > MAX_STARTS:
            raise SpecError(f"{key}: {name!r} is text with too many values. Cast it to a date.")
        texts = [text for text, _ in counts.commonest if text.lower() not in (*NEVER, MISSING)]
        coded[name] = {text: _read(key, name, text) for text in texts}
        has_dates = not all(map(_is_number, texts))
    if has_dates != are_dates and table.count_ids(name)[0]:
        raise SpecError(
            f"{key}: {name!r} must name periods as {time!r} does, but only one of them holds dates."
        )
    return coded
