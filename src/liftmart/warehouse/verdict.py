"""What a build says on the terminal about each run, and whether it fails."""

import json
from typing import Any

from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from liftmart.catalog.schema import Catalog
from liftmart.engines.spark.frames import Dataset
from liftmart.errors import LiftmartError
from liftmart.findings import Row
from liftmart.progress import announce
from liftmart.report.lines import LISTED_EFFECTS, effect_lines, policy_lines
from liftmart.report.pages import grouped
from liftmart.warehouse.ledger import Ledger
from liftmart.warehouse.run import read_runs


def _headlines(att: DataFrame, run_ids: list[str]) -> dict[Any, list[Row]]:
    """The first few of each run."""
    order = Window.partitionBy("run_id").orderBy("outcome", F.desc("estimate"), "action")
    ranked = att.where(F.col("run_id").isin(run_ids)).withColumn("rank", F.row_number().over(order))
    rows = ranked.where(F.col("rank") <= LISTED_EFFECTS + 1).collect()
    return grouped([row.asDict() for row in sorted(rows, key=lambda row: row["rank"])], "run_id")


def _announce_effects(rows: list[Row]) -> None:
    for line in effect_lines(rows[:LISTED_EFFECTS]):
        announce(line)
    if len(rows) > LISTED_EFFECTS or any(row["status"] == "caution" for row in rows):
        announce(
            "  Every effect is in the mart att. For what to do about each caution, run:"
            ' liftmart sql "select action, message, remedy from cautions"'
        )


def _announce_list(policy_value: DataFrame, run_id: str) -> None:
    chosen = policy_value.where((F.col("run_id") == run_id) & F.col("is_chosen")).collect()
    for line in policy_lines([row.asDict() for row in chosen]):
        announce(line)


def _announce_attribute(metrics: DataFrame, run_id: str) -> None:
    whole = (F.col("model_version") == run_id) & F.col("dropped_family").isNull()
    (row,) = metrics.where(whole & F.col("is_chosen")).collect()
    announce(
        f"  {row['learner']}: recall {row['recall']:.0%} at"
        f" {row['target_precision']:.0%} precision,"
        f" AUC {row['auc']:.2f}. {row['status_reason'] or ''}"
    )


def _late_feed(lateness: DataFrame, run_ids: list[str]) -> list[str]:
    """Warns of lateness since these runs were checked, and gives what blocks."""
    late = lateness.where(F.col("run_id").isin(run_ids) & F.col("status").isin("warn", "fail"))
    found = {
        f"{row['check_name']}: {row['message']}": row["is_blocking"] and row["status"] == "fail"
        for row in late.collect()
    }
    for message in sorted(message for message in found if not found[message]):
        announce(f"Warning: {message}")
    return sorted(message for message in found if found[message])


def verdict(
    catalog: Catalog,
    plan: Dataset,
    att: Dataset,
    policy_value: Dataset,
    attribute_metrics: Dataset,
    lateness: Dataset,
) -> None:
    """Say what became of every run, and raise if any is unsound."""
    ledger = Ledger(catalog)
    shown = {event.run_id: event for event in ledger.current.values()}
    runs = read_runs(plan)
    fresh = [
        r["run_id"]
        for r in runs
        if r["is_pending"] and r["run_id"] in shown and r["kind"] != "attribute"
    ]
    headlines = _headlines(att.frame, fresh) if fresh else {}
    problems, stays = [], False
    for run in runs:
        run_id, name, as_of, was_pending = (
            run["run_id"],
            run["analysis_name"],
            run["as_of"],
            run["is_pending"],
        )
        label, last = f"{name} as of {as_of}" if as_of else name, ledger.last.get(run_id)
        if run_id in shown:
            warnings = f" with warnings: {shown[run_id].reason}" if shown[run_id].reason else ""
            announce(
                f"{label}: published{warnings}"
                if was_pending
                else f"{label}: nothing to fit; the marts show run {run_id}"
            )
            if was_pending and run["kind"] == "attribute":
                _announce_attribute(attribute_metrics.frame, run_id)
            elif was_pending:
                _announce_effects(headlines[run_id,])
                if "targeting" in json.loads(run["spec"]):
                    _announce_list(policy_value.frame, run_id)
        elif run_id in ledger.runs_that_were("withdrawn"):
            announce(f"{label}: run {run_id} stays withdrawn until its spec or its data changes")
        elif last and last.event in ("blocked", "failed"):
            problems.append(f"{label}: {last.event}. {last.reason}")
            stays = stays or any(slot[0] == name for slot in ledger.current)
        else:
            problems.append(
                f"{label}: not finished, because some of liftmart's models did not run since its"
                " spec or its data changed. Run dbt build with no selection."
            )
    unchanged = [
        run["run_id"]
        for run in runs
        if run["run_id"] in shown and not run["is_pending"] and run["kind"] != "table"
    ]
    if unchanged:
        problems += _late_feed(lateness.frame, unchanged)
    if not runs:
        announce("There are no specs yet: put one JSON file for each analysis in specs/.")
    if problems:
        kept = ["Where an analysis has an earlier published run, the marts still show it."] * stays
        raise LiftmartError("\n".join(problems + kept))
