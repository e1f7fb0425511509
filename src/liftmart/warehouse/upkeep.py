"""Removing what is no longer wanted: scratch data, bad runs, and old customer-level rows."""

from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime

from liftmart import storage
from liftmart.catalog.run_table import RunTable, run_tables
from liftmart.catalog.schema import Catalog
from liftmart.engines.spark.block_cache import forget_copies
from liftmart.errors import LiftmartError
from liftmart.warehouse.ledger import Event, Ledger, as_rows

# An analysis can be published once each of these has its partition.
RESULT_TABLES = tuple(
    f"liftmart_{name}" for name in ("effects", "model_reviews", "customer_effects", "targeting")
)
SCRATCH_TABLES = tuple(
    f"liftmart_{name}" for name in ("predictions", "takings", "activity", "arms", "flows")
)
EVIDENCE_TABLES = ("liftmart_check_results", "liftmart_gate")  # kept for blocked runs too
# These have rows about single customers, which pruning deletes.
CUSTOMER_TABLES = (
    "liftmart_activity",
    "liftmart_arms",
    "liftmart_attribute_predictions",
    "liftmart_blocks",
    "liftmart_cohort",
    "liftmart_customer_effects",
    "liftmart_features",
    "liftmart_flows",
    "liftmart_outcomes",
    "liftmart_population",
    "liftmart_predictions",
    "liftmart_purchase_history",
    "liftmart_takings",
    "liftmart_targeting",
)
FAILURES = "liftmart_failures"


def model_folder(catalog: Catalog, run_id: str = "") -> str:
    return f"{catalog.folder}/liftmart.models/{run_id}"


def token_vectors(catalog: Catalog) -> RunTable:
    """Attributes share these, so they belong to no run."""
    return RunTable(catalog, "liftmart_token_vectors")


def finished_runs(catalog: Catalog) -> set[str]:
    analyses = set.intersection(*(RunTable(catalog, name).partitions() for name in RESULT_TABLES))
    return analyses | RunTable(catalog, "liftmart_attribute_predictions").partitions()


def remove_abandoned(catalog: Catalog, ledger: Ledger, planned: set[str]) -> None:
    """Delete the work of runs that were never published and that no spec asks for any more."""
    kept = planned | ledger.runs_that_were("published")
    recorded = {event.run_id for event in ledger.events}
    for table in run_tables(catalog):
        if table.name == FAILURES:
            table.drop(table.folders())
        else:
            table.keep_only(kept | recorded if table.name in EVIDENCE_TABLES else kept)
    for run_id in set(storage.children(model_folder(catalog))) - kept - catalog.inherited():
        catalog.delete(model_folder(catalog, run_id))


def remove_copies(catalog: Catalog) -> None:
    """Of the blocks that tasks fetched from an object store."""
    if catalog.is_direct(catalog.folder) and not storage.local_path(catalog.folder):
        forget_copies(catalog.spark)


def withdraw(catalog: Catalog, run: str, reason: str) -> Event:
    ledger = Ledger(catalog)
    published = ledger.find(run)
    if published.run_id in ledger.runs_that_were("withdrawn"):
        raise LiftmartError(f"Run {published.run_id} is already withdrawn.")
    event = replace(published, event="withdrawn", reason=reason, recorded_at=datetime.now(UTC))
    ledger.commit(as_rows([event]))
    return event


def prune(catalog: Catalog, keep: int) -> set[str]:
    """Delete customer-level rows, except for the last `keep` runs of each analysis and as_of."""
    ledger = Ledger(catalog)
    withdrawn, seen, kept = ledger.runs_that_were("withdrawn"), Counter[object](), set[str]()
    for event in reversed(ledger.events):
        if (
            event.event == "published"
            and event.run_id not in kept | withdrawn
            and event.slot in ledger.current
        ):
            seen[event.slot] += 1
            if seen[event.slot] <= keep:
                kept.add(event.run_id)
    old = ledger.runs_that_were("published") - kept
    whole = (RunTable(catalog, f"liftmart_{name}") for name in ("blocks", "attribute_predictions"))
    pruned = {run for table in whole for run in old & table.partitions()}
    # Its vectors may be gone by the time that a pruned attribute is wanted again.
    RunTable(catalog, "liftmart_token_families").drop(old)
    for name in CUSTOMER_TABLES:
        RunTable(catalog, name).drop(old)
    remove_copies(catalog)
    return pruned
