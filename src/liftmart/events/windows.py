"""Chooses a run's action windows and its horizon, from the spec and from what the logs cover."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property
from typing import Literal, NamedTuple

from liftmart.errors import SpecError
from liftmart.events.extent import Extent
from liftmart.limits import MAX_WINDOWS
from liftmart.spec.events import Between, EventSpec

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
                    self.spec.pools and action.comparison != "active" and is_campaign(counts)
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

    def _windows(self, horizon: int) -> list[Window]:
        spec, length = self.spec, self.spec.action_window_days
        first, last = self._first, min(self._last(horizon, length), self._bounds.until or date.max)
        starts = [first + timedelta(day) for day in range(0, (last - first).days + 1, length)]
        if not spec.pools:
            starts = spec.dates or [last] * (first <= last)
            if not starts:
                return []
            first = starts[0]
        own: dict[tuple[date, Schedule], list[str]] = defaultdict(list)
        apart = {name: dates for name, dates in self._dates.items() if dates[0] != "regular"}
        for name, (schedule, counts) in sorted(apart.items()):
            last = min(self._last(horizon, schedule == "campaign"), self._bounds.until or date.max)
            last = last if spec.pools else first + timedelta(length - 1)
            fewest = STRAGGLERS if is_campaign(counts) else 1
            for day in (day for day in counts if first <= day <= last and counts[day] >= fewest):
                own[day, schedule].append(name)
        needs_regular = spec.n_made_up or any(
            action.first_purchase_in for action in spec.all_actions
        )
        if own and len(apart) == len(self._dates) and not needs_regular:
            starts = []
        windows = [Window(day, schedule, 1, names) for (day, schedule), names in own.items()]
        return sorted(windows + [Window(day, "regular", length, sorted(apart)) for day in starts])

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
        log, length = self.log, self.spec.action_window_days
        if self._earliest <= (last := self._last(horizon, length)):
            return (
                f"as_of: with a horizon of {horizon} days, a window can start only from"
                f" {self._earliest} to {last}. Give dates that take in some of those days."
            )
        history = (self._earliest - log.start).days
        return (
            f"the data covers {log.n_days:,} days, from {log.start} to {log.end}, and this question"
            f" needs at least {history + length + horizon:,}: {history} days of history, an action"
            f" window of {length} days, and a horizon of {horizon} days. Load more, or make"
            " horizon_days or action_window_days shorter."
        )
