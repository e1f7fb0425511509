"""Finds the days on which a log has far fewer rows than is normal for it, or other amounts."""

import warnings
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property
from itertools import groupby

import numpy as np

from liftmart.arrays import Array

WEEKS_AROUND = 8
LOW_DAY, LOW_STRETCH, LONG_STRETCH, LOW_TAIL = 0.8, 0.75, 0.67, 0.85  # shares of what is normal
CLEAR_Z = 5
LONGEST_TAIL = 35
MIN_FLOW_DAYS = 5
JUMP, JUMP_DAYS = 1.5, 28


@dataclass(frozen=True)
class Shortfall:
    first_day: date
    last_day: date
    share: float  # of the rows that the whole window should have


@dataclass(frozen=True)
class DailyVolume:
    start: date
    rows: Array  # for each day from `start`; NaN where the business was closed

    @classmethod
    def of(
        cls, counts: dict[date, int], start: date, end: date, closed: list[tuple[date, date]]
    ) -> DailyVolume:
        days = (start + timedelta(i) for i in range((end - start).days + 1))
        rows = [np.nan if any(a <= d <= b for a, b in closed) else counts.get(d, 0) for d in days]
        return cls(start, np.array(rows, float))

    def _same_weekdays(self, days: Array, weeks: range) -> Array:
        """The median of those so many weeks from each day."""
        others = days[:, None] + 7 * np.array(weeks)
        is_known = (others >= 0) & (others < len(self.rows))
        values = np.where(is_known, self.rows[np.clip(others, 0, len(self.rows) - 1)], np.nan)
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            return np.asarray(np.nanmedian(values, axis=1))

    @cached_property
    def _noise(self) -> float:
        """The variance for each row; 1 if rows came one by one at an even rate."""
        now, then = self.rows[7:], self.rows[:-7]
        scaled = (now - then)[now + then > 0] ** 2 / (now + then)[now + then > 0]
        return max(1.0, float(np.median(scaled)) / 0.455) if len(scaled) else 1.0

    def _score(self, expected: Array, found: Array, below: float) -> float:
        """How clearly the days fall short, or 0 if they are not so far below."""
        is_known = ~np.isnan(expected + found)
        whole, seen = expected[is_known].sum(), found[is_known].sum()
        return float((whole - seen) / np.sqrt(self._noise * whole)) if seen < below * whole else 0.0

    def _within(self, missing: Array, first_day: date, last_day: date) -> Shortfall | None:
        window = slice(
            max((first_day - self.start).days, 0), max((last_day - self.start).days + 1, 0)
        )
        days, lost = np.flatnonzero(missing[window] > 0) + window.start, np.nansum(missing[window])
        if not lost > 0:
            return None
        first, last = (self.start + timedelta(int(day)) for day in days[[0, -1]])
        return Shortfall(first, last, lost / (lost + np.nansum(self.rows[window])))

    def gaps(self, first_day: date, last_day: date) -> Shortfall | None:
        missing, first = self._dips.copy(), (first_day - self.start).days
        for cut, lost in self._outages:
            # One that never ends is the shop's new size, if the whole window has it.
            counts = cut + len(lost) < len(self.rows) - 7 or cut > first + 7
            if counts and cut >= first - LONGEST_TAIL:
                days = slice(cut, cut + len(lost))
                missing[days] = np.maximum(self._dips[days], lost)
        return self._within(missing, first_day, last_day)

    @cached_property
    def _dips(self) -> Array:
        """Stretches well below both the weeks before and the weeks after, so not a trend."""
        days, missing = np.arange(len(self.rows)), np.zeros(len(self.rows))
        if not len(days):
            return missing
        sides = (range(-WEEKS_AROUND, 0), range(1, WEEKS_AROUND + 1))
        expected = np.minimum(*(self._same_weekdays(days, weeks) for weeks in sides))
        for is_low, stretch in groupby(days, lambda d: not self.rows[d] > LOW_DAY * expected[d]):
            low = list(stretch)
            if is_low and self._score(expected[low], self.rows[low], LOW_STRETCH) > CLEAR_Z:
                missing[low] = np.nan_to_num(expected[low] - self.rows[low])
        return missing

    @cached_property
    def _outages(self) -> list[tuple[int, Array]]:
        """Sudden falls that last too long for the weeks around them to show what is normal."""
        size, outages = len(self.rows), []
        for cut in range(28, size - LONGEST_TAIL):
            weeks = self.rows[cut - 7 : size - (size - cut) % 7].reshape(-1, 7)
            if not np.nansum(weeks[1]) < LONG_STRETCH * np.nansum(weeks[0]):
                continue
            week = np.arange(cut, cut + 7)
            recent, longer = (self._same_weekdays(week, range(-n, 0)) for n in (4, 26))
            usual = min(recent, longer, key=np.nansum)
            is_low = np.array([self._score(usual, rows, LOW_STRETCH) > 0 for rows in weeks])
            length = 7 * int(np.argmin([*is_low[1:], False]))
            expected, found = np.resize(usual, length), self.rows[cut : cut + length]
            is_long = not is_low[0] and length >= LONGEST_TAIL
            if is_long and self._score(expected, found, LONG_STRETCH) > CLEAR_Z:
                outages.append((cut, np.nan_to_num(np.maximum(expected - found, 0))))
        return outages

    def late_tail(self, first_day: date, last_day: date) -> Shortfall | None:
        return self._within(self._tail, first_day, last_day)

    @cached_property
    def _tail(self) -> Array:
        """The last days, if they are well below what the weeks before them lead one to expect."""
        size, best, missing = len(self.rows), float(CLEAR_Z), np.zeros(len(self.rows))
        for cut in range(max(size - LONGEST_TAIL, 14), size):
            week, ahead = np.arange(cut, cut + 7), np.arange(size - cut)
            recent, earlier, longer = (
                self._same_weekdays(week, weeks)
                for weeks in (range(-4, 0), range(-8, -4), range(-12, 0))
            )
            # Neither the end of a busy season nor a steady decline is lateness.
            level, before, usual = (np.nansum(part) for part in (recent, earlier, longer))
            if not level:
                continue
            decline = min(1.0, level / before) if before else 1.0
            expected = recent[ahead % 7] * min(1, usual / level) * decline ** ((ahead + 14) / 28)
            is_still_low = self._score(expected[-7:], self.rows[cut:][-7:], LOW_TAIL) > 0
            if is_still_low and (score := self._score(expected, self.rows[cut:], LOW_TAIL)) > best:
                best, missing = score, np.append(np.zeros(cut), expected - self.rows[cut:])
        return missing

    def stop(self, first_day: date, last_day: date) -> Shortfall | None:
        """The window's days after the log's last, if it had been flowing steadily until then."""
        end, flow = self.start + timedelta(len(self.rows) - 1), self.rows[-28:] > 0
        if not first_day <= end < last_day or flow.sum() < max(MIN_FLOW_DAYS, 0.7 * len(flow)):
            return None
        share = (last_day - end).days / ((last_day - first_day).days + 1)
        return Shortfall(end + timedelta(1), last_day, share)


def lasting_jump(
    logs: dict[date, float], first_day: date, last_day: date
) -> tuple[date, float] | None:
    """The day in the window on which a daily logarithm moves for good, and by what factor."""
    days = sorted(logs)
    values, best, least = np.array([logs[day] for day in days]), None, np.inf
    for cut in range(7, len(days) - 2):
        if first_day < days[cut] <= last_day:
            before, after = values[max(cut - JUMP_DAYS, 0) : cut], values[cut : cut + JUMP_DAYS]
            step = np.median(after) - np.median(before)
            scatter = np.abs([*(before - np.median(before)), *(after - np.median(after))]).mean()
            if abs(step) > max(np.log(JUMP), CLEAR_Z * scatter) and scatter < least:
                # A campaign of small orders passes, and a new currency does not.
                earlier = values[max(cut - 3 * JUMP_DAYS, 0) : cut]
                later = values[cut : cut + 3 * JUMP_DAYS]
                if (np.median(later) - np.median(earlier)) * np.sign(step) > np.log(JUMP):
                    best, least = (days[cut], float(np.exp(step))), scatter
    return best
