"""The end of a build: which runs are published, blocked or failed."""

from dataclasses import fields, replace
from datetime import UTC, datetime

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from liftmart.warehouse import upkeep
from liftmart.warehouse.catalog import Catalog
from liftmart.warehouse.inputs import listings
from liftmart.warehouse.ledger import Event, Ledger
from liftmart.warehouse.per_run import failures
from liftmart.warehouse.run_table import RunTable, run_tables

INPUTS_CHANGED = "An input table changed during the build. Run dbt build again."


def new_events(catalog: Catalog, plan: DataFrame, gate: DataFrame) -> DataFrame:
    ledger, now = Ledger(catalog), datetime.now(UTC)
    runs = plan.toArrow().to_pylist()
    errors, finished = failures(catalog), upkeep.finished_runs(catalog)
    planned = gate.where(F.col("run_id").isin([run["run_id"] for run in runs]))
    verdicts = {row["run_id"]: row for row in planned.collect()}
    shown = {event.run_id for event in ledger.current.values()}
    events = []
    reason: str | None
    for run in sorted(runs, key=lambda run: run["kind"] != "attribute"):
        run_id, verdict = run["run_id"], verdicts.get(run["run_id"])
        if run_id in shown | ledger.runs_that_were("withdrawn"):
            continue
        if run["is_pending"] and listings(catalog, run["relations"]) != run["listings"]:
            event, reason = "failed", INPUTS_CHANGED
            upkeep.token_vectors(catalog).drop({f["vectors_id"] for f in run["families"] or []})
            if run_id not in ledger.runs_that_were("published"):
                for table in run_tables(catalog):
                    table.drop({run_id})
        elif reason := run["error"] or errors.get(run_id):
            event = "failed"
        elif verdict and verdict["is_blocked"]:
            event, reason = "blocked", verdict["reason"]
        elif unsound := [
            used["name"] for used in run["predicted"] or [] if used["run_id"] not in shown
        ]:
            event, reason = (
                "failed",
                f"It uses the attribute {unsound[0]!r}, which is not published.",
            )
        elif verdict and run_id in finished:
            event, reason = "published", verdict["reason"]
            shown.add(run_id)
        else:
            continue
        last = ledger.last.get(run_id)
        if event == "published" or not last or (last.event, last.reason) != (event, reason):
            known = {field.name: run[field.name] for field in fields(Event) if field.name in run}
            events.append(Event(event=event, reason=reason, recorded_at=now, **known))

    # A spec that can't be read may still name its old runs, so they stay. So do those of one whose
    # as_of has moved on, until one of its new dates is published.
    named = {(run["analysis_name"], run["as_of"]) for run in runs}
    unread = {
        name for run in runs if not run["spec"] for name in (run["spec_file"], run["analysis_name"])
    }
    on_show = {name for name, _ in named & ledger.current.keys()}
    on_show |= {run["analysis_name"] for run in runs if run["run_id"] in shown}
    unread |= {name for name, _ in named} - on_show
    events += [
        replace(event, event="retired", recorded_at=now)
        for slot, event in ledger.current.items()
        if slot not in named and not {event.spec_file, event.analysis_name} & unread
    ]
    asked_for = {run["run_id"] for run in runs}
    events += [
        replace(event, event="superseded", recorded_at=now)
        for run_id, event in ledger.last.items()
        if event.event in ("blocked", "failed") and run_id not in asked_for
    ]
    return ledger.frame(events)


def commit(catalog: Catalog, events: DataFrame) -> None:
    Ledger(catalog).commit(events)
    scratch = [RunTable(catalog, name) for name in upkeep.SCRATCH_TABLES]
    if any(table.folders() for table in scratch):
        published = Ledger(catalog).runs_that_were("published")
        for table in scratch:
            table.drop(published)
