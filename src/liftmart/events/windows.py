"""Chooses a run's action windows and its horizon, from the spec and from what the logs cover."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property
from typing import Literal, NamedTuple

from liftmart.errors import SpecError
from liftmart.events.extent import Extent
from liftmart.limits import MAX_WINDOWS
from liftmart.spec.events import LATEST, Between, EventSpec

HORIZONS = (365, 180, 90, 60, 30, 14, 7)
HISTORIES = {270: 90, 180: 56}  # before the first window, by the least days that the log has
LEAST_HISTORY = 28
CAMPAIGN_SHARE, CAMPAIGN_DATES, CAMPAIGN_SPACING, CAMPAIGN_SIZE = 0.9, 5, 6, 10
STRAGGLERS = 3

# Regular windows follow one another. A campaign has one for each of its dates, and the outcome
# starts on the next day, or with "action" on that very day.
Schedule = Literal["regular", "campaign", "action"]


class Window(NamedTuple):
    as_of: date
    schedule: Schedule
    length: int
    actions: list[str]  # those that it is for; for a regular window, those that it is not for

    @property
    def action_end(self) -> date:
        return self.as_of + timedelta(self.length)

    @property
    def outcome_start(self) -> date:
        return self.as_of if self.schedule == "action" else self.action_end


def is_campaign(counts: Counter[date]) -> bool:
    """Nearly all of it happens on a few dates, to many customers at once."""
    seen = 0
    for n_dates, (_, count) in enumerate(counts.most_common(), start=1):
        if (seen := seen + count) >= CAMPAIGN_SHARE * counts.total():
            room = max(CAMPAIGN_DATES, (max(counts) - min(counts)).days / CAMPAIGN_SPACING)
            return n_dates <= room and seen >= CAMPAIGN_SIZE * n_dates
    return False


def least_history(spec: EventSpec, log: Extent) -> int:
    is_given = isinstance(spec.as_of, Between) and spec.as_of.first
    wanted = [days for size, days in HISTORIES.items() if log.n_days >= size and not is_given]
    return min(spec.lookback_days, max([LEAST_HISTORY, *wanted]))


@dataclass(frozen=True)
class Calendar:
    spec: EventSpec
    log: Extent
    events: dict[str, Counter[date]]  # by name, how many there are on each day
    not_before: date = date.min  # what a feature or an outcome needs is not known earlier

    @cached_property
    def _dates(self) -> dict[str, tuple[Schedule, Counter[date]]]:
        """Each action that is an event, by its name."""
        actions = [action for action in self.spec.all_actions if action.event]
        listed = [(a, {name: [name] for name in self.events}) for a in actions if a.is_each]
        listed += [(a, {a.label: a.values}) for a in actions if not a.is_each]
        found: dict[str, tuple[Schedule, Counter[date]]] = {}
        for action, names in listed:
            for name, values in names.items():
                counts = sum(
                    (self.events.get(value, Counter()) for value in values), Counter[date]()
                )
                has_dates = (
                    not self.spec.dates and action.comparison != "active" and is_campaign(counts)
                )
                schedule: Schedule = "campaign" if has_dates else "regular"
                found[name] = "action" if action.counts_from_action else schedule, counts
        return found

    @property
    def _bounds(self) -> Between:
        return self.spec.as_of if isinstance(self.spec.as_of, Between) else Between()

    @property
    def _earliest(self) -> date:
        history = timedelta(least_history(self.spec, self.log))
        return max(self.log.start + history, self.not_before)

    @property
    def _first(self) -> date:
        return max(self._earliest, self._bounds.first or date.min)

    def _last(self, horizon: int, length: int) -> date:
        """The last day on which a window can start, if its outcome waits for so many days."""
        return self.log.end - timedelta(horizon + length - 1)

    @cached_property
    def _apart(self) -> dict[str, tuple[Schedule, Counter[date]]]:
        return {name: dates for name, dates in sorted(self._dates.items()) if dates[0] != "regular"}

    @property
    def _needs_regular(self) -> bool:
        has_purchases = any(action.first_purchase_in for action in self.spec.all_actions)
        return has_purchases or bool(self.spec.n_made_up) or len(self._apart) < len(self._dates)

    def _starts(self, horizon: int) -> list[date]:
        """Of the regular windows."""
        spec, length = self.spec, self.spec.action_window_days
        first, last = self._first, min(self._last(horizon, length), self._bounds.until or date.max)
        if not spec.pools:
            return spec.dates or [last] * (first <= last)
        return [first + timedelta(day) for day in range(0, (last - first).days + 1, length)]

    def _own_days(self, schedule: Schedule, counts: Counter[date], horizon: int) -> list[date]:
        spec, length = self.spec, timedelta(self.spec.action_window_days - 1)
        first = self._first
        last = min(self._last(horizon, schedule == "campaign"), self._bounds.until or date.max)
        if spec.dates:
            first, last = spec.dates[0], spec.dates[0] + length
        fewest = STRAGGLERS if is_campaign(counts) else 1
        days = [day for day in counts if first <= day <= last and counts[day] >= fewest]
        if spec.as_of == LATEST:  # the last stretch in which it happened
            return [day for day in days if day >= max(days) - length]
        return days

    def _windows(self, horizon: int) -> list[Window]:
        own: dict[tuple[date, Schedule], list[str]] = defaultdict(list)
        for name, (schedule, counts) in self._apart.items():
            for day in self._own_days(schedule, counts, horizon):
                own[day, schedule].append(name)
        windows = [Window(day, schedule, 1, names) for (day, schedule), names in own.items()]
        if self._needs_regular or not windows:
            length, others = self.spec.action_window_days, list(self._apart)
            windows += [Window(day, "regular", length, others) for day in self._starts(horizon)]
        return sorted(windows)

    def _share_kept(self, windows: list[Window]) -> float:
        """Of the events that are late enough to have a history, those that fall in a window."""
        end = max((window.action_end for window in windows), default=date.min)
        until = self._bounds.until or date.max
        days = [pair for _, counts in self._dates.values() for pair in counts.items()]
        late = [(day, count) for day, count in days if self._first <= day <= until]
        whole = sum(count for _, count in late)
        return sum(count for day, count in late if day < end) / whole if whole else 1.0

    def _own_horizon(self) -> int:
        """The longest that takes up a quarter of the log, or less if most events are too recent."""
        horizons = [days for days in HORIZONS if 4 * days <= self.log.n_days] or [HORIZONS[-1]]
        fitting = {days: windows for days in horizons if (windows := self._windows(days))}
        kept = (days for days, found in fitting.items() if self._share_kept(found) >= 0.5)
        return next(kept if self.spec.pools else iter(()), max(fitting, default=horizons[-1]))

    def choose(self) -> tuple[list[Window], list[int]]:
        """The windows, which fit the longest horizon that any window fits, and the horizons."""
        horizons = self.spec.horizon_days or [self._own_horizon()]
        for horizon in sorted(horizons, reverse=True):
            if windows := self._windows(horizon):
                if len(windows) > MAX_WINDOWS:
                    raise SpecError(
                        f"as_of: {len(windows):,} windows are past the limit of {MAX_WINDOWS:,}."
                        ' Bound them with "as_of": {"from": ..., "until": ...}.'
                    )
                return windows, horizons
        raise SpecError(self._too_short(min(horizons)))

    def _too_short(self, horizon: int) -> str:
        log, length = self.log, self.spec.action_window_days if self._needs_regular else 1
        if self._earliest <= (last := self._last(horizon, length)):
            return (
                f"with a horizon of {horizon} days, an action window can start only from"
                f" {self._earliest} to {last}, and no action or as_of is in those days. Load more"
                " data, or change as_of or horizon_days."
            )
        history = (self._earliest - log.start).days
        return (
            f"the data covers {log.n_days:,} days, from {log.start} to {log.end}, and this question"
            f" needs at least {history + length + horizon:,}: {history} days of history, {length}"
            f" in which to act, and a horizon of {horizon} days. Load more, or make"
            " horizon_days or action_window_days shorter."
        )
