"""Decides what this build has to do: one row for each analysis, and each date that it lists."""

from dataclasses import replace
from datetime import UTC, date, datetime
from typing import cast

import pyarrow as pa

from liftmart.catalog.schema import Catalog
from liftmart.engines.spark.frames import Dataset, arrow_schema
from liftmart.errors import SpecError, describe
from liftmart.release import code_version, digest
from liftmart.spec.analyses import TableSpec
from liftmart.spec.attributes import AttributeSpec
from liftmart.spec.events import AnalysisSpec, EventSpec
from liftmart.spec.folder import SpecFile
from liftmart.spec.reading import Spec
from liftmart.spec.targeting import SeedRow
from liftmart.warehouse import identity, upkeep
from liftmart.warehouse.event_keys import event_keys
from liftmart.warehouse.inputs import Inputs
from liftmart.warehouse.ledger import Ledger
from liftmart.warehouse.run import SCHEMA, Predicted, Run, read_runs
from liftmart.warehouse.seeds import action_costs, check_settings, closures

TABLE = "liftmart_plan"


def plan(catalog: Catalog, inputs_model: Dataset) -> pa.Table:
    inputs = Inputs(catalog, [tuple(row) for row in inputs_model.frame.collect()])
    ledger = Ledger(catalog)
    files = inputs.specs()
    runs = [run for file in files if file.is_attribute for run in _runs(file, inputs, ledger, {})]
    attributes = {run["analysis_name"]: run for run in runs}
    runs += [
        run for f in files if not f.is_attribute for run in _runs(f, inputs, ledger, attributes)
    ]
    finished = upkeep.finished_runs(catalog) & ledger.runs_that_were(
        "published"
    ) | ledger.runs_that_were("withdrawn")
    for run in runs:
        run["is_pending"] = not run.get("error") and run["run_id"] not in finished
        run["reference_run_id"] = _reference(ledger, run)
    return pa.Table.from_pylist(runs, arrow_schema(SCHEMA))


def store(catalog: Catalog, planned: pa.Table | None, is_fresh_start: bool) -> Dataset:
    """A fresh start forgets the last build's errors, and deletes work that no spec asks for."""
    rows = arrow_schema(SCHEMA).empty_table() if planned is None else planned
    stored = replace(Dataset.of(catalog.spark, rows), make_frame=lambda: catalog.read(TABLE))
    if planned is not None and is_fresh_start:
        runs = read_runs(stored)
        upkeep.remove_abandoned(catalog, Ledger(catalog), {run["run_id"] for run in runs})
        if not any(run["error"] for run in runs):  # a mended spec may want the same vectors
            wanted = {family["vectors_id"] for run in runs for family in run["families"] or []}
            upkeep.token_vectors(catalog).keep_only(wanted)
    catalog.replace(TABLE, rows)
    return stored


def _runs(file: SpecFile, inputs: Inputs, ledger: Ledger, attributes: dict[str, Run]) -> list[Run]:
    shared: Run = {
        "analysis_name": file.analysis_name,
        "spec_file": file.file,
        "error": file.error,
        "kind": "attribute" if file.is_attribute else None,
        "code_version": code_version(),
        "started_at": datetime.now(UTC),
    }
    spec = file.spec
    if spec is None:
        return [shared | {"run_id": digest(file.file, file.error)}]
    try:
        shared |= _resolved(spec, inputs, attributes)
        spec = _with_seed_costs(spec, inputs)
    except Exception as error:  # whatever is wrong with one analysis, the others go on
        shared["error"] = (
            f"{file.file}: {error}" if isinstance(error, SpecError) else describe(error)
        )
    dated: list[tuple[date | None, Spec]] = [(getattr(spec, "as_of", None), spec)]
    if isinstance(spec, EventSpec):
        dated = [(as_of, spec.model_copy(update={"as_of": [as_of]})) for as_of in spec.dates]
        dated = dated or [(None, spec)]
    runs = []
    for as_of, one in dated:
        run = shared | {"as_of": as_of, "spec": one.model_dump_json()}
        run["run_id"] = identity.run_id(run)
        run["run_id"] = identity.withdrawn_twin(ledger, run, attributes) or run["run_id"]
        if known := ledger.last.get(run["run_id"]):
            run["as_of"] = known.as_of
        measured = as_of or getattr(spec, "features_as_of", None)
        for used in shared.get("predicted", []):
            if measured and used["as_of"] > measured:
                run["error"] = (
                    f"{file.file}: the attribute {used['name']!r} is as of {used['as_of']}, which"
                    f" is after {measured}, so the action could have caused it."
                )
        runs.append(run)
    return runs


def _with_seed_costs(spec: Spec, inputs: Inputs) -> Spec:
    """They decide a list, so they go into its run's spec and id, the most specific first."""
    keys = None if isinstance(spec, AttributeSpec) else spec.targeting
    if not keys or (keys.value_per_unit and isinstance(keys.cost, float | int | str)):
        return spec
    rows = [
        row
        for row in action_costs(inputs.folders("seeds"))
        if row["analysis_name"] in (None, spec.analysis_name)
    ]
    rows.sort(key=lambda row: [row[key] is None for key in ("action", "analysis_name", "outcome")])
    seed_rows = [SeedRow(**{name: row[name] for name in SeedRow.model_fields}) for row in rows]
    return spec.model_copy(update={"targeting": keys.model_copy(update={"seed_rows": seed_rows})})


def _predicted(spec: AnalysisSpec, attributes: dict[str, Run]) -> list[Predicted]:
    """The predicted attributes that the spec names as a feature or a segment."""
    features = spec.features or []
    names = [name for name in attributes if name in [*features, *(spec.segments or [])]]
    if names and isinstance(spec, TableSpec) and not (spec.features_as_of and spec.id_column):
        raise SpecError(
            f"to use the attribute {names[0]!r}, give id_column, and in features_as_of the date"
            " before which nobody had acted."
        )
    for name in names:
        if attributes[name]["error"]:
            raise SpecError(f"the attribute {name!r} could not be predicted.")
    return [
        Predicted(name=n, run_id=attributes[n]["run_id"], as_of=cast(date, attributes[n]["as_of"]))
        for n in names
    ]


def _resolved(spec: Spec, inputs: Inputs, attributes: dict[str, Run]) -> Run:
    if isinstance(spec, AttributeSpec):
        relations, families = inputs.check_attribute(spec)
        own: Run = {
            "families": [family._asdict() for family in families],
            "lookback_days": spec.lookback_days,
        }
        own["learners"] = list(spec.learners)  # the default is whatever is installed
    else:
        predicted = _predicted(spec, attributes)
        relations = inputs.check(spec, [used["name"] for used in predicted], list(attributes))
        own = event_keys(spec, inputs) if isinstance(spec, EventSpec) else {"kind": "table"}
        own["predicted"] = predicted
    return own | {
        "relations": relations,
        "checks": check_settings(inputs.folders("seeds")),
        "closures": None if isinstance(spec, TableSpec) else closures(inputs.folders("seeds")),
        "states": [
            state._asdict() for state in inputs.states(relations, not isinstance(spec, TableSpec))
        ],
        "input_versions": inputs.versions(relations),
        "time_zone": inputs.time_zone,
        "input_fingerprint": digest([inputs.fingerprint(relation) for relation in relations]),
    }


def _reference(ledger: Ledger, run: Run) -> str | None:
    """The latest published run that is not later than this one; their features are compared."""
    earlier = {
        as_of or date.min: event.run_id
        for (name, as_of), event in ledger.current.items()
        if name == run["analysis_name"] and (as_of or date.min) <= (run.get("as_of") or date.max)
    }
    return earlier[max(earlier)] if earlier else None
