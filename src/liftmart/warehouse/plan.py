"""Decides what this build has to do: one row for each analysis and as_of."""

from collections.abc import Sequence
from datetime import UTC, date, datetime
from typing import Any

from pyspark.sql import DataFrame

from liftmart.errors import SpecError, describe
from liftmart.spark.stages import local_frame, struct
from liftmart.spec.analyses import EventSpec, Spec
from liftmart.spec.folder import SpecFile, read_specs
from liftmart.warehouse import upkeep
from liftmart.warehouse.catalog import Catalog
from liftmart.warehouse.check_settings import check_settings, closures
from liftmart.warehouse.fingerprints import code_version, digest
from liftmart.warehouse.inputs import Inputs, listings
from liftmart.warehouse.ledger import Ledger

DEFAULT_MIN_CUSTOMERS = 30
SCHEMA = """
    run_id string, analysis_name string, as_of date, kind string, spec_file string, spec string,
    error string, is_pending boolean, reference_run_id string, started_at timestamp,
    relations array<string>, listings array<string>, input_fingerprint string, code_version string,
    checks array<struct<check_name string, warn_above double, fail_above double, severity string>>,
    closures array<struct<first_day date, last_day date>>,
    lookback_days int, action_window_days int, horizon_days array<int>, placebo_shift_days int,
    data_complete_through date, population string, attribute_types map<string, string>,
    actions array<struct<
        position int, purchase_column string, value string, occurrence string, comparison string,
        min_customers int
    >>
"""

Run = dict[str, Any]


def plan(catalog: Catalog, inputs_model: DataFrame) -> DataFrame:
    inputs = Inputs(catalog, [tuple(row) for row in inputs_model.collect()])
    ledger = Ledger(catalog)
    (folder,) = inputs.folders("specs")
    runs = [run for file in read_specs(folder) for run in _runs(file, inputs)]
    finished = upkeep.finished_runs(catalog) & ledger.runs_that_were(
        "published"
    ) | ledger.runs_that_were("withdrawn")
    for run in runs:
        run["is_pending"] = not run.get("error") and run["run_id"] not in finished
        run["reference_run_id"] = _reference(ledger, run)
    upkeep.remove_abandoned(catalog, ledger, {run["run_id"] for run in runs})
    names = struct(SCHEMA).names
    return local_frame(catalog.spark, [tuple(map(run.get, names)) for run in runs], SCHEMA)


def _runs(file: SpecFile, inputs: Inputs) -> list[Run]:
    shared: Run = {
        "analysis_name": file.analysis_name,
        "spec_file": file.file,
        "error": file.error,
        "code_version": code_version(),
        "started_at": datetime.now(UTC),
    }
    if file.spec is None:
        return [shared | {"run_id": digest(file.file, file.error)}]
    try:
        shared |= _resolved(file.spec, inputs)
    except Exception as error:  # whatever is wrong with one analysis, the others go on
        shared["error"] = (
            f"{file.file}: {error}" if isinstance(error, SpecError) else describe(error)
        )
    dates: Sequence[date | None] = [None]
    if isinstance(file.spec, EventSpec):
        dates = file.spec.as_of
    runs = []
    for as_of in dates:
        spec = (
            file.spec.model_copy(update={"as_of": [as_of]}) if as_of else file.spec
        ).model_dump_json()
        identity = [
            shared.get(key) for key in ("input_fingerprint", "checks", "closures", "code_version")
        ]
        runs.append(shared | {"run_id": digest(spec, identity), "as_of": as_of, "spec": spec})
    return runs


def _resolved(spec: Spec, inputs: Inputs) -> Run:
    relations = inputs.check(spec)
    resolved = {
        "kind": "table",
        "relations": relations,
        "checks": check_settings(inputs.folders("seeds")),
        "listings": listings(inputs.catalog, relations),
        "input_fingerprint": digest([inputs.fingerprint(relation) for relation in relations]),
    }
    if not isinstance(spec, EventSpec):
        return resolved
    keys = (
        "lookback_days",
        "action_window_days",
        "horizon_days",
        "placebo_shift_days",
        "data_complete_through",
        "population",
    )
    actions = [
        {"position": position, "min_customers": action.min_customers or DEFAULT_MIN_CUSTOMERS}
        | {
            key: getattr(action, key)
            for key in ("purchase_column", "value", "occurrence", "comparison")
        }
        for position, action in enumerate(spec.actions)
    ]
    return (
        resolved
        | {key: getattr(spec, key) for key in keys}
        | {
            "kind": "event",
            "actions": actions,
            "closures": closures(inputs.folders("seeds")),
            "attribute_types": inputs.attribute_types(),
        }
    )


def _reference(ledger: Ledger, run: Run) -> str | None:
    """The latest published run that is not later than this one; their features are compared."""
    earlier = {
        as_of or date.min: event.run_id
        for (name, as_of), event in ledger.current.items()
        if name == run["analysis_name"] and (as_of or date.min) <= (run.get("as_of") or date.min)
    }
    return earlier[max(earlier)] if earlier else None
