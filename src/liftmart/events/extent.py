"""The days that the log of transactions really covers."""

from collections import Counter
from datetime import date, datetime, timedelta
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from liftmart.findings import Row

LONG_WEEKEND = 4
STRAY_SHARE = 0.002
EARLY_CLOSE = 0.1


class Extent(NamedTuple):
    start: date
    end: date  # the last whole day

    @property
    def n_days(self) -> int:
        return (self.end - self.start).days + 1


def _time_of_day(moment: datetime) -> int:
    return 3600 * moment.hour + 60 * moment.minute + moment.second


def extent_of(days: list[Row]) -> Extent | None:
    """`days` are rows of liftmart_days. A few mistyped dates at either end don't lengthen it."""
    sales = (day for day in days if day["source_name"] == "transactions")
    rows = sorted(
        (d for d in sales if d["n_rows"] > d["n_left_out"]), key=lambda d: d["occurred_on"]
    )
    if not rows:
        return None
    gaps = [(after["occurred_on"] - day["occurred_on"]).days for day, after in pairwise(rows)]
    # A stretch is a run of days with no pause longer than a long weekend. A day that is a year
    # from any other is a stand-in for "unknown", such as 1970, however many lines it has.
    stretches = accumulate((gap > LONG_WEEKEND for gap in gaps), initial=0)
    kept = [
        (stretch, day)
        for i, (stretch, day) in enumerate(zip(stretches, rows, strict=True))
        if min(gaps[max(i - 1, 0) : i + 1], default=0) <= 365
    ]
    lines = Counter[int]()
    for stretch, day in kept:
        lines[stretch] += day["n_rows"] - day["n_left_out"]
    through, whole = dict(zip(lines, accumulate(lines.values()), strict=True)), lines.total()
    real = [
        day
        for stretch, day in kept
        if min(through[stretch], whole - through[stretch] + lines[stretch]) > STRAY_SHARE * whole
    ]
    if not real:
        return None
    closed_at = [_time_of_day(day["last_at"]) for day in real]
    is_half_day = bool(closed_at[-1] < np.quantile(closed_at, EARLY_CLOSE))
    return Extent(real[0]["occurred_on"], real[-1]["occurred_on"] - timedelta(is_half_day))
