"""Actions that come on the same day, whose effects must be told apart."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from liftmart.doubts import Doubt
from liftmart.events.tables import EventTables
from liftmart.findings import Row

MAX_BESIDE = 10
NEARLY_ALL = 0.98
FEW_OF_ITS_TAKERS = 0.02


def _share_no_event(action: Row, other: Row) -> bool:
    return not set(action["own_values"]) & set(other["own_values"])


@dataclass(frozen=True)
class SameDays:
    tables: EventTables
    actions: list[Row]
    dated: set[int]  # the windows that are campaigns' dates

    @cached_property
    def _takers(self) -> dict[int, dict[int, int]]:
        """Those of each campaign, by window."""
        known = (action for action in self.actions if not action["of_newcomers"])
        counts = {action["action_number"]: action["takers_by_window"] or {} for action in known}
        return {number: own for number, own in counts.items() if self.dated & own.keys()}

    @cached_property
    def _together(self) -> dict[tuple[int, int], int]:
        windows = Counter(window for own in self._takers.values() for window in own)
        shared = [window for window, n_actions in windows.items() if n_actions > 1]
        return self.tables.taken_together(shared) if shared else {}

    def _others(self, action: Row) -> Iterator[tuple[Row, int, dict[int, int]]]:
        """The campaigns that share a date with it, how many took both, and their takers then."""
        own = self._takers.get(action["action_number"], {})
        for other in self.actions if own else []:
            theirs = self._takers.get(other["action_number"], {})
            shared = {window: theirs[window] for window in own.keys() & theirs.keys()}
            if shared and _share_no_event(action, other):
                pair = action["action_number"], other["action_number"]
                yield other, self._together.get(pair, 0), shared

    def to_balance(self, action: Row) -> list[int]:
        """The numbers of the actions in which its takers are most unlike its controls."""
        gaps: dict[int, float] = {
            other["action_number"]: other["n_takers"]
            for other in (self.actions if action["of_newcomers"] else [])
            if other["of_newcomers"] and _share_no_event(action, other)
        }
        for other, both, shared in self._others(action):
            if both < NEARLY_ALL * sum(shared.values()):
                own, everyone = self._takers[action["action_number"]], self.tables.n_customers
                by_chance = sum(own[w] * n / everyone(w) for w, n in shared.items())
                gaps[other["action_number"]] = abs(both - by_chance)
        return sorted(gaps, key=lambda number: -gaps[number])[:MAX_BESIDE]

    def doubts(self, action: Row) -> Iterator[Doubt]:
        """No control can stand in for a taker in a campaign that no control got."""
        for other, both, shared in self._others(action):
            share = both / action["n_takers"]
            if both >= NEARLY_ALL * sum(shared.values()) and share > FEW_OF_ITS_TAKERS:
                yield Doubt(
                    code="same_day_campaign",
                    message=f"{share:.0%} of the takers got {other['action']!r} on the same day,"
                    " and hardly anyone else did. So this includes its effect.",
                    remedy="List both events in one action. If that one follows from this, as"
                    " opening a mail does, put it in a spec of its own.",
                )
