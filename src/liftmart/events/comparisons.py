"""An event study's comparisons: for each action its windows, outcomes and doubts."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cached_property
from typing import Literal

from liftmart.doubts import DataFault, Doubt
from liftmart.events.log_faults import Logs, carried_over, pooled
from liftmart.events.outcomes import Outcomes
from liftmart.events.same_days import SameDays
from liftmart.events.tables import EVERYONE, EventTables
from liftmart.findings import Row
from liftmart.passes.study import Comparison, Timing


@dataclass
class Comparisons:
    tables: EventTables
    actions: list[Row]
    logs: dict[int, Logs]  # by window
    outcomes: Outcomes
    is_placebo: bool
    _faults: dict[tuple[int, str, int], list[DataFault]] = field(default_factory=dict)

    def all(self) -> list[tuple[Comparison, int]]:
        """Each with its action's number."""
        found = []
        for action in (a for a in self.actions if not (a["is_made_up"] and self.is_placebo)):
            own = self._comparison(action)
            if self.tables.spec.design == "dose":
                found.append((self._with_dose(own), action["action_number"]))
                continue
            found.append((own, action["action_number"]))
            if self._has_twin(action):
                everyone = {"population": "all", "headline": False, "pacing": None}
                found.append((own.model_copy(update=everyone), action["action_number"]))
        return found

    def _with_dose(self, own: Comparison) -> Comparison:
        """Its takers are compared with each other, so whatever made them act does not matter."""
        outcomes = [*own.outcomes, self.outcomes.dose_of(own.action)]
        return own.model_copy(update={"outcomes": outcomes, "population": "all", "pacing": None})

    def _has_twin(self, action: Row) -> bool:
        """A comparison with active customers has one with everyone beside it."""
        return action["comparison"] == "active" and not (self.is_placebo or action["is_made_up"])

    def _takers(self, action: Row) -> dict[int, int]:
        """By window."""
        return {w: n for w, n in (action["takers_by_window"] or {}).items() if w in self.logs}

    def _comparison(self, action: Row) -> Comparison:
        numbers, outcomes = sorted(self._takers(action)), self.outcomes.of_action(action)
        numbers = numbers or list(self.logs)[-1:]
        is_listed = action["taken_as"] in self.tables.spec.control_names
        doubts = [*self._doubts(action), *self._same_days.doubts(action)]
        return Comparison(
            action=action["action"],
            outcomes=outcomes,
            population=action["comparison"],
            headline=not action["is_made_up"],
            pacing=None if self.is_placebo else _pacing(action),
            is_default=action["is_default"],
            doubts=[] if self.is_placebo else doubts,
            faults=self._all_faults(action, outcomes),
            timing=self._timing(action, numbers),
            negative_control="made up" if action["is_made_up"] else "real" if is_listed else None,
        )

    def _timing(self, action: Row, windows: list[int]) -> Timing:
        first, can_repeat = self.logs[windows[0]].window, action["occurrence"] == "any"
        history = first["as_of"] - (first["data_start"] or first["as_of"])
        takings = f"took:{action['action_number']}"
        return Timing(
            windows=windows,
            window_days=(first["action_end"] - first["as_of"]).days,
            history_days=max(history.days, 0),
            counts_from_action=action["counts_from_action"],
            of_newcomers=action["of_newcomers"],
            takings=self.outcomes.measure(takings) if can_repeat else None,
            share_buying_first=action["share_buying_first"] or 0.0,
            beside=self._same_days.to_balance(action),
        )

    @cached_property
    def _same_days(self) -> SameDays:
        dated = {n for n, logs in self.logs.items() if logs.window["schedule"] != "regular"}
        return SameDays(self.tables, self.actions, set() if self.is_placebo else dated)

    def _doubts(self, action: Row) -> Iterator[Doubt]:
        takers, windows = self._takers(action), [logs.window for logs in self.logs.values()]
        is_unmeasured = action["first_on"] and not (takers or action["n_new_takers_left_out"])
        if is_unmeasured and not self.tables.spec.dates:
            horizon, end = min(windows[0]["horizon_days"]), windows[0]["data_complete_through"]
            last_day = max(window["action_end"] for window in windows) - timedelta(1)
            yield Doubt(
                code="outside_windows",
                message=f"Customers took this action from {action['first_on']} to"
                f" {action['last_on']}, and none in the windows, which run from"
                f" {windows[0]['as_of']} to {last_day}. An action needs history before it and"
                f" {horizon} days of data after its window; the data covers"
                f" {windows[0]['data_start']} to {end}.",
                remedy="Load more data, choose a shorter horizon, or change as_of.",
                refuses=True,
            )

    @cached_property
    def _stand_ins(self) -> dict[int, int]:
        """For each window, the first of its cohort: the logs are judged once for all of them."""
        first: dict[tuple[str, object], int] = {}
        return {
            n: first.setdefault((logs.window["schedule"], logs.window["cohort_start"]), n)
            for n, logs in self.logs.items()
        }

    def _of_outcome(self, window: int, outcome: int) -> list[DataFault]:
        measure, horizon = (
            self.outcomes.measure_of(outcome),
            self.outcomes.listed[outcome].horizon_days,
        )
        key = window, "spend" if measure.startswith("own:") else measure, horizon
        if key not in self._faults:
            self._faults[key] = self.logs[window].faults_of_outcome(*key[1:])
        return self._faults[key]

    def _all_faults(self, action: Row, outcomes: list[int]) -> list[DataFault]:
        takers, shares = self._takers(action), Counter[int]()
        for window, count in takers.items():
            shares[self._stand_ins[window]] += count
        whole, listed = max(shares.total(), 1), self.outcomes.listed
        faults = [
            fault.model_copy(update={"outcome": listed[k].name})
            for k in outcomes
            if not listed[k].unavailable
            for fault in pooled([(n / whole, self._of_outcome(w, k)) for w, n in shares.items()])
        ]
        if self.is_placebo or not takers:
            return faults
        everyone = sum(map(self.tables.n_customers, takers))
        controls = max(everyone - whole - len(takers) * action["n_earlier_takers_left_out"], 1)
        of_action = [
            (count / whole, self.logs[w].faults_of_action(action["is_purchase"], whole / controls))
            for w, count in shares.items()
        ]
        return [*faults, *pooled(of_action), *carried_over(self._carried(action, outcomes))]

    @cached_property
    def _carried_totals(self) -> dict[int, dict[str, float]]:
        return self.tables.carried()

    def _carried(self, action: Row, outcomes: list[int]) -> dict[str, float]:
        """How much more of each outcome a taker has from earlier orders than the others do."""
        totals, seen = self._carried_totals, self.tables.by_window.values()
        own, everyone = totals.get(action["action_number"], {}), totals.get(EVERYONE, {})
        takers, n_controls = action["n_takers"], sum(window["n_controls"] for window in seen)
        others = 1 - takers / sum(map(self.tables.n_customers, self.tables.by_window))
        more = {}
        for outcome in (self.outcomes.listed[k] for k in outcomes if totals and others > 0):
            keys = [
                f"{self.outcomes.measures[m]}_{outcome.horizon_days}d" for m in outcome.measures
            ]
            gaps = [own.get(key, 0) / takers - everyone.get(key, 0) / n_controls for key in keys]
            if gap := gaps[0] - sum(gaps[1:]):
                more[outcome.name] = gap / others
        return more


def _pacing(action: Row) -> Literal["event", "purchase"] | None:
    """An event for which the spec names a comparison gets just that."""
    if action["is_purchase"]:
        return "purchase" if action["comparison"] == "active" else None
    has_a_past = not (action["of_newcomers"] or action["counts_from_action"])
    return "event" if action["is_default"] and has_a_past else None
