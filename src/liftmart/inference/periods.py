"""The weeks or months of a curve, in days from the action."""

from typing import Literal, NamedTuple

import numpy as np

from liftmart.arrays import Array
from liftmart.inference.rows import Rows

Unit = Literal["week", "month"]

LENGTHS = {"week": 7, "month": 365 / 12}
BEFORE = {"week": 8, "month": 4}
LONGEST_IN_WEEKS = 183
MAX_AFTER = 60


def unit_of(horizon: int, wanted: Unit | None) -> Unit:
    return wanted or ("week" if horizon <= LONGEST_IN_WEEKS else "month")


def days_before(horizon: int, wanted: Unit | None) -> int:
    unit = unit_of(horizon, wanted)
    return round(BEFORE[unit] * LENGTHS[unit])


class Periods(NamedTuple):
    unit: Unit
    first_days: Array
    last_days: Array

    @classmethod
    def of(cls, horizon: int, wanted: Unit | None, history_days: int, first_day: int) -> Periods:
        """Those after the action cover the horizon from `first_day`, and the last may be short."""
        unit = unit_of(horizon, wanted)
        length = LENGTHS[unit]
        if unit == "month":
            after = np.linspace(0, horizon, max(round(horizon / length), 1) + 1).round()
        else:
            after = np.append(np.arange(0, horizon, length), horizon)
        after = first_day + after[: MAX_AFTER + 1].astype(int)
        before = (length * np.arange(-BEFORE[unit], 1)).round().astype(int)
        before = before[before >= -history_days]
        firsts, ends = np.append(before[:-1], after[:-1]), np.append(before[1:], after[1:])
        return cls(unit, firsts, ends - 1)

    @property
    def n_before(self) -> int:
        return int((self.first_days < 0).sum())

    def place(self, days: Array) -> Array:
        """Each day's period; one past the last for a day that is in none."""
        low, size = self.first_days[0] - 1, len(self.first_days)
        table = np.full(self.last_days[-1] - low + 2, size)
        for i, (first, last) in enumerate(zip(self.first_days, self.last_days, strict=True)):
            table[first - low : last - low + 1] = i
        return np.asarray(np.take(table, days - low, mode="clip"))

    def totals(self, rows: Rows, day: Array, own_days: int) -> Array:
        """(periods, rows) the outcome in each, without an event's own lines so near to its day."""
        size, width = len(day), len(self.first_days) + 1
        totals = np.zeros(width * size)
        for sign, measure in zip((1, -1), rows.study.outcomes[rows.outcome].measures, strict=False):
            flows = rows.flows(measure)
            since = flows.day - day[flows.row]
            values = flows.value * ~(flows.is_own & (np.abs(since) <= own_days))
            totals += sign * np.bincount(size * self.place(since) + flows.row, values, len(totals))
        return totals.reshape(width, size)[:-1]
