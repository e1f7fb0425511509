"""The end of a build: which runs are published, blocked or failed."""

from dataclasses import fields, replace
from datetime import UTC, datetime
from typing import cast

import pyarrow as pa

from liftmart.catalog.run_table import RunTable
from liftmart.catalog.schema import Catalog
from liftmart.engines.spark.frames import Dataset
from liftmart.findings import Row
from liftmart.warehouse import upkeep
from liftmart.warehouse.identity import asks_the_same
from liftmart.warehouse.ledger import Event, Ledger, as_rows
from liftmart.warehouse.run import Run, read_runs
from liftmart.warehouse.run_builder import failures


def new_events(catalog: Catalog, plan: Dataset) -> pa.Table:
    ledger, now, runs = Ledger(catalog), datetime.now(UTC), read_runs(plan)
    _fill_in_dates(catalog, runs)
    gate = RunTable(catalog, "liftmart_gate")
    judged = gate.partitions() & {run["run_id"] for run in runs}
    verdicts = {run_id: gate.rows(run_id).records()[0] for run_id in judged}
    events = _outcomes(ledger, runs, verdicts, now)
    published = {event.run_id for event in events if event.event == "published"}
    blocked = [run for run in runs if (v := verdicts.get(run["run_id"])) and v["is_blocked"]]
    retired = _unwanted(ledger, runs, published) + _wrongly_published(ledger, blocked)
    events += [replace(event, event="retired", recorded_at=now) for event in retired]
    asked_for = {run["run_id"] for run in runs}
    events += [
        replace(event, event="superseded", recorded_at=now)
        for run_id, event in ledger.last.items()
        if event.event in ("blocked", "failed") and run_id not in asked_for
    ]
    return as_rows(events)


def _fill_in_dates(catalog: Catalog, runs: list[Run]) -> None:
    """Where the data decides the windows, a run's as_of is that of its first."""
    windows = RunTable(catalog, "liftmart_windows")
    for run in runs:
        if run["kind"] == "event" and not run["as_of"] and run["run_id"] in windows.partitions():
            rows = windows.rows(run["run_id"]).where(period="main").records("as_of")
            run["as_of"] = min(row["as_of"] for row in rows)


def _outcomes(
    ledger: Ledger, runs: list[Run], verdicts: dict[str, Row], now: datetime
) -> list[Event]:
    errors, finished = failures(ledger.catalog), upkeep.finished_runs(ledger.catalog)
    shown = {event.run_id for event in ledger.current.values()}
    events = []
    reason: str | None
    for run in sorted(runs, key=lambda run: run["kind"] != "attribute"):
        run_id, verdict = run["run_id"], verdicts.get(run["run_id"])
        if run_id in shown | ledger.runs_that_were("withdrawn"):
            continue
        if reason := run["error"] or errors.get(run_id):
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
            known = {f.name: cast(Row, run)[f.name] for f in fields(Event) if f.name in run}
            events.append(Event(event=event, reason=reason, recorded_at=now, **known))
    return events


def _unwanted(ledger: Ledger, runs: list[Run], published: set[str]) -> list[Event]:
    """The runs on show that no spec asks for any more."""
    # A spec that can't be read may still name its old runs, so they stay. So do those of one whose
    # as_of has moved on, until one of its new dates is published.
    named = {(run["analysis_name"], run["as_of"]) for run in runs}
    unread = {
        name for run in runs if not run["spec"] for name in (run["spec_file"], run["analysis_name"])
    }
    on_show = {name for name, _ in named & ledger.current.keys()}
    on_show |= {run["analysis_name"] for run in runs if run["run_id"] in published}
    unread |= {name for name, _ in named} - on_show
    return [
        event
        for slot, event in ledger.current.items()
        if slot not in named and not {event.spec_file, event.analysis_name} & unread
    ]


def _wrongly_published(ledger: Ledger, blocked: list[Run]) -> list[Event]:
    """What an earlier release let through from the very rows that are now blocked."""
    return [
        event
        for run in blocked
        if (event := ledger.current.get((run["analysis_name"], run["as_of"])))
        and event.code_version != run["code_version"]
        and asks_the_same(event, run)
    ]


def commit(catalog: Catalog, events: pa.Table | None) -> None:
    ledger = Ledger(catalog)
    ledger.commit(as_rows([]) if events is None else events)
    scratch = [RunTable(catalog, name) for name in upkeep.SCRATCH_TABLES]
    if any(table.folders() for table in scratch):
        published = Ledger(catalog).runs_that_were("published")
        for table in scratch:
            table.drop(published)
        upkeep.remove_copies(catalog)
