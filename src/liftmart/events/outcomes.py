"""An event spec's outcomes. Each action's "own" category is an outcome of its own."""

from dataclasses import dataclass, field

from liftmart.doubts import Doubt
from liftmart.events.log_faults import Logs
from liftmart.findings import Row
from liftmart.passes.study import Outcome
from liftmart.spec.actions import Measure
from liftmart.spec.events import EventSpec

NO_CATEGORY = Doubt(
    code="no_data",
    message="This action is no purchase, so it has no category of its own.",
    remedy='Name a category in place of "own".',
)


@dataclass
class Outcomes:
    spec: EventSpec
    logs: list[Logs]  # of each window
    n_rows: int
    unseen: set[str]  # the measures that no outcome window has
    listed: list[Outcome] = field(default_factory=list)
    measures: list[str] = field(default_factory=lambda: ["spend"])
    _places: dict[tuple[str, str | None], int] = field(default_factory=dict)

    def of_action(self, action: Row) -> list[int]:
        """Lists them, and gives their places."""
        is_real_purchase = action["is_purchase"] and not action["is_made_up"]
        own = action if is_real_purchase else None
        return [
            self._place(
                asked, horizon, own if isinstance(asked, Measure) and asked.is_own else None
            )
            for asked in self.spec.outcomes
            for horizon in self.logs[0].window["horizon_days"]
        ]

    def dose_of(self, action: str) -> int:
        """Lists it, and gives its place."""
        self.listed.append(Outcome(name=f"dose of {action}", is_helper=True))
        return len(self.listed) - 1

    def measure(self, name: str) -> int:
        """Lists it, and gives its place."""
        if name not in self.measures:
            self.measures.append(name)
        return self.measures.index(name)

    def measure_of(self, outcome: int) -> str:
        return self.measures[self.listed[outcome].measures[0]]

    def _place(self, asked: str | Measure, horizon: int, owner: Row | None) -> int:
        name = f"{asked if isinstance(asked, str) else asked.label}_{horizon}d"
        key = name, owner["action"] if owner else None
        if key not in self._places:
            measures = [asked] if isinstance(asked, str) else _measures(asked, owner)
            lacks_owner = isinstance(asked, Measure) and asked.is_own and not owner
            outcome = Outcome(
                name=name,
                column=f"{name} of {owner['action']}" if owner else None,
                unavailable=NO_CATEGORY if lacks_owner else self._unavailable(measures, horizon),
                measures=list(map(self.measure, measures)),
                horizon_days=horizon,
                has_curve=asked != "retained",
            )
            self._places[key] = len(self.listed)
            self.listed.append(outcome)
        return self._places[key]

    def _unavailable(self, measures: list[str], horizon: int) -> Doubt | None:
        if not self.n_rows:
            message = f"No customer is known before {self.logs[-1].window['as_of']}."
            return Doubt(code="no_data", message=message, remedy="Choose a later as_of.")
        first_day = min(one.window["outcome_start"] for one in self.logs)
        last = max(self.logs, key=lambda one: one.window["outcome_start"])
        if doubt := last.unavailable(measures[0], horizon, first_day):
            return doubt
        if measures[-1] in self.unseen:
            message = f"No customer has {measures[-1].partition(':')[2]!r} in the outcome window."
            return Doubt(code="no_data", message=message, remedy="Check its spelling.")
        return None


def _measures(asked: Measure, owner: Row | None) -> list[str]:
    counted = f"own:{owner['action_number']}" if owner else asked.counted
    return ["spend", counted] if asked.spend_outside else [counted]
