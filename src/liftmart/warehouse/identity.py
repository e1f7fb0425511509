"""When two runs are the same: by id within a release, and by spec and rows across releases."""

import json
from contextlib import suppress

from liftmart.errors import SpecError
from liftmart.release import digest
from liftmart.spec.attributes import BUILT_IN_LEARNERS
from liftmart.spec.reading import parse_spec
from liftmart.warehouse.ledger import Event, Ledger
from liftmart.warehouse.run import Run

# All that decides a run's result, beside its spec.
BUILT_FROM = (
    "input_fingerprint",
    "checks",
    "closures",
    "code_version",
    "predicted",
    "learners",
    "time_zone",
)


def chosen_keys(spec: str | None) -> str | None:
    """A stored spec without its defaults, so that a release with more keys reads it the same."""
    with suppress(SpecError):  # one that this release would refuse equals no spec that it accepts
        if spec:
            parsed = parse_spec(json.loads(spec), "the stored spec")
            chosen = parsed.model_dump(mode="json", exclude_defaults=True)
            # The default is all that are installed, and PyTorch may come or go.
            if chosen.get("learners") in (BUILT_IN_LEARNERS, [*BUILT_IN_LEARNERS, "network"]):
                del chosen["learners"]
            return json.dumps(chosen, sort_keys=True)
    return spec


def run_id(run: Run) -> str:
    return digest(chosen_keys(run["spec"]), [dict(run).get(key) for key in BUILT_FROM])


def asks_the_same(event: Event, run: Run) -> bool:
    """The same spec on the same rows, whatever the release and the checks' thresholds."""
    return (
        event.analysis_name == run["analysis_name"]
        and event.input_fingerprint == run.get("input_fingerprint")
        and chosen_keys(event.spec) == chosen_keys(run["spec"])
    )


def withdrawn_twin(ledger: Ledger, run: Run, attributes: dict[str, Run]) -> str | None:
    """An upgrade or a new threshold gives a new id, but must not bring back what was withdrawn."""
    withdrawn = ledger.runs_that_were("withdrawn")
    if not withdrawn or run["run_id"] in ledger.runs_that_were("published"):
        return None
    used = [attributes[predicted["name"]] for predicted in run.get("predicted") or []]
    twin, latest = None, dict[str, Event]()
    for event in ledger.events:
        if event.event == "published":
            latest[event.analysis_name] = event
            if asks_the_same(event, run) and all(
                (version := latest.get(attribute["analysis_name"]))
                and asks_the_same(version, attribute)
                for attribute in used
            ):
                twin = event.run_id
    return twin if twin in withdrawn else None
