"""Keeps the copies of the marts that a profile asks for the same as the marts."""

from collections.abc import Callable
from importlib import import_module

from liftmart.catalog.run_table import RunTable
from liftmart.catalog.schema import Catalog
from liftmart.errors import LiftmartError, describe
from liftmart.outlets.settings import Outlet, Stamp
from liftmart.progress import working_on
from liftmart.release import code_version, digest
from liftmart.warehouse.ledger import Ledger

PRUNED = ("liftmart_customer_effects", "liftmart_attribute_predictions")


def _stamp(catalog: Catalog) -> Stamp:
    """A warehouse is known by its first event, and its state by all that its marts depend on."""
    events = [(e.event, e.run_id, e.recorded_at.timestamp()) for e in Ledger(catalog).events]
    kept = [sorted(RunTable(catalog, name).partitions()) for name in PRUNED]
    costs = sorted(map(repr, catalog.read("liftmart_stg_action_costs").collect()))
    return Stamp(digest(events[0]) if events else "", digest(events, kept, costs, code_version()))


def copy_marts(catalog: Catalog, outlets: list[Outlet], say: Callable[[str], None]) -> None:
    """One place that fails does not hold back the others."""
    if not outlets:
        return
    problems, stamp = [], _stamp(catalog)
    for outlet in outlets:
        writer = import_module(f"liftmart.outlets.{'postgres' if outlet.url else 'lake'}")
        try:
            with working_on("the marts", f"copying to {outlet.label}"):
                if copied := writer.publish(catalog, outlet, stamp):
                    say(f"Copied {copied} of the marts to {outlet.label}.")
        except Exception as error:
            problems.append(f"The marts were not copied to {outlet.label}. {describe(error)}")
    if problems:
        raise LiftmartError(
            "\n".join(
                [*problems, "The warehouse itself is up to date. The next build tries again."]
            )
        )
