"""The end of a build: which runs are published, and the verdict on the terminal."""

import math
from dataclasses import fields, replace
from datetime import UTC, datetime

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from liftmart.errors import LiftmartError
from liftmart.warehouse import upkeep
from liftmart.warehouse.catalog import Catalog
from liftmart.warehouse.inputs import listings
from liftmart.warehouse.ledger import Event, Ledger
from liftmart.warehouse.per_run import failures
from liftmart.warehouse.progress import announce
from liftmart.warehouse.run_table import RunTable, run_tables

ANNOUNCED_EFFECTS = 40
INPUTS_CHANGED = "An input table changed during the build. Run dbt build again."


def new_events(catalog: Catalog, plan: DataFrame, gate: DataFrame) -> DataFrame:
    ledger, now = Ledger(catalog), datetime.now(UTC)
    runs = plan.toArrow().to_pylist()
    errors, finished = failures(catalog), upkeep.finished_runs(catalog)
    planned = gate.where(F.col("run_id").isin([run["run_id"] for run in runs]))
    verdicts = {row["run_id"]: row for row in planned.collect()}
    shown = {event.run_id for event in ledger.current.values()}
    events = []
    for run in runs:
        run_id, verdict = run["run_id"], verdicts.get(run["run_id"])
        if run_id in shown | ledger.runs_that_were("withdrawn"):
            continue
        if reason := run["error"] or errors.get(run_id):
            event = "failed"
        elif run["is_pending"] and listings(catalog, run["relations"]) != run["listings"]:
            event, reason = "failed", INPUTS_CHANGED
            if run_id not in ledger.runs_that_were("published"):
                for table in run_tables(catalog):
                    table.drop({run_id})
        elif verdict and verdict["is_blocked"]:
            event, reason = "blocked", verdict["reason"]
        elif verdict and run_id in finished:
            event, reason = "published", verdict["reason"]
        else:
            continue
        last = ledger.last(run_id)
        if event == "published" or not last or (last.event, last.reason) != (event, reason):
            known = {field.name: run[field.name] for field in fields(Event) if field.name in run}
            events.append(Event(event=event, reason=reason, recorded_at=now, **known))

    # A spec that can't be read may still name its old runs, so they stay.
    named = {(run["analysis_name"], run["as_of"]) for run in runs}
    unread = {
        name for run in runs if not run["spec"] for name in (run["spec_file"], run["analysis_name"])
    }
    events += [
        replace(event, event="retired", recorded_at=now)
        for slot, event in ledger.current.items()
        if slot not in named and not {event.spec_file, event.analysis_name} & unread
    ]
    return ledger.frame(events)


def commit(catalog: Catalog, events: DataFrame) -> None:
    Ledger(catalog).commit(events)
    published = Ledger(catalog).runs_that_were("published")
    for name in upkeep.SCRATCH_TABLES:
        RunTable(catalog, name).drop(published)


def _announce_effects(att: DataFrame, run_id: str) -> None:
    ranked = att.where(F.col("run_id") == run_id).orderBy("outcome", F.desc("estimate"), "action")
    rows = ranked.take(ANNOUNCED_EFFECTS + 1)
    width = max(len(row["action"]) for row in rows)
    for row in rows[:ANNOUNCED_EFFECTS]:
        effect = f"not estimable. {row['status_reason']}"
        if row["estimate"] is not None:
            digits = max(0, 2 - math.floor(math.log10(row["std_error"])))
            value, low, high = (f"{row[n]:+,.{digits}f}" for n in ("estimate", "ci_low", "ci_high"))
            effect = f"{value:>9}  95% interval {low:>9} to {high:>9}  {row['status']}"
        announce(f"  {row['action']:<{width}}  {row['outcome']}  {effect}")
    if len(rows) > ANNOUNCED_EFFECTS or any(row["status"] == "caution" for row in rows):
        announce(
            '  For every effect, and the reason for each caution: liftmart sql "select * from att"'
        )


def verdict(catalog: Catalog, plan: DataFrame, att: DataFrame) -> None:
    """Say what became of every run, and raise if any is unsound."""
    ledger = Ledger(catalog)
    shown = {event.run_id: event for event in ledger.current.values()}
    runs = plan.select("run_id", "analysis_name", "as_of", "is_pending").collect()
    problems = []
    for run_id, name, as_of, was_pending in runs:
        label, last = f"{name} as of {as_of}" if as_of else name, ledger.last(run_id)
        if run_id in shown:
            warnings = f" with warnings: {shown[run_id].reason}" if shown[run_id].reason else ""
            announce(
                f"{label}: published{warnings}"
                if was_pending
                else f"{label}: nothing to fit; the marts show run {run_id}"
            )
            if was_pending:
                _announce_effects(att, run_id)
        elif run_id in ledger.runs_that_were("withdrawn"):
            announce(f"{label}: run {run_id} stays withdrawn until its spec or its data changes")
        elif last and last.event in ("blocked", "failed"):
            problems.append(f"{label}: {last.event}. {last.reason}")
        else:
            problems.append(
                f"{label}: not finished, because some of liftmart's models did not run."
            )
    if not runs:
        announce("There are no specs yet: put one JSON file for each analysis in specs/.")
    if problems:
        raise LiftmartError(
            "\n".join([*problems, "The last published run of each stays in the marts."])
        )
