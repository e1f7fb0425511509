"""An event spec as the columns of the plan that the SQL models read."""

from liftmart.findings import Row
from liftmart.spec.actions import Measure
from liftmart.spec.events import EventSpec
from liftmart.warehouse.inputs import Inputs
from liftmart.warehouse.run import Run

DEFAULT_MIN_CUSTOMERS = 30
SETTINGS = (
    "purchase_column",
    "prefix",
    "occurrence",
    "comparison",
    "counts_from_action",
    "dose_column",
)
MADE_UP = {
    "purchase_column": "",
    "value": "*",
    "prefix": "(made up) ",
    "occurrence": "first",
    "counts_from_action": False,
    "min_customers": 1,
}


def _actions(spec: EventSpec) -> list[Row]:
    """One row for each value of each action. That of a "*" has no name."""
    rows = [
        {key: getattr(action, key) for key in SETTINGS}
        | {
            "position": position,
            "value": value,
            "name": None if action.is_each else action.label,
            "min_customers": action.min_customers or DEFAULT_MIN_CUSTOMERS,
        }
        for position, action in enumerate(spec.all_actions)
        for value in action.values
    ]
    return rows + [MADE_UP | {"position": len(spec.all_actions)}] * bool(spec.n_made_up)


def _measure(outcome: str | Measure) -> Row:
    if isinstance(outcome, str):
        return {"measure": outcome.replace("retained", "orders"), "source": "transactions"}
    row = {"measure": outcome.counted, "purchase_column": outcome.purchase_column}
    if outcome.table:
        return row | {"source": "table", "value": outcome.dated_by}
    if outcome.event:
        return row | {"source": "events", "value": outcome.event}
    return row | {"source": "own" if outcome.is_own else "transactions", "value": outcome.category}


def event_keys(spec: EventSpec, inputs: Inputs) -> Run:
    needed: list[str | Measure] = ["spend", *spec.outcomes]  # spend dates every order
    return {
        "kind": "event",
        "lookback_days": spec.lookback_days,
        "pools": spec.pools,
        # The ATE, everyone's scores and a list need every customer.
        "samples_controls": spec.estimand == "ATT"
        and not (spec.score_all_customers or spec.targeting),
        "n_made_up": spec.n_made_up,
        "data_complete_through": spec.data_complete_through,
        "population": spec.population,
        "actions": _actions(spec),
        "measures": list({row["measure"]: row for row in map(_measure, needed)}.values()),
        "attribute_types": inputs.attribute_types(spec),
        "attributes_are_dated": inputs.attributes_are_dated(),
    }
