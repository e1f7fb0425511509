"""Builds one model for each pending run. An error fails that run and leaves the others alone."""

from collections.abc import Callable

from pyspark.sql import DataFrame, Row
from pyspark.sql import functions as F

from liftmart.errors import SpecError, describe
from liftmart.spark.stages import local_frame
from liftmart.warehouse.catalog import Catalog
from liftmart.warehouse.progress import working_on
from liftmart.warehouse.run_table import RunTable
from liftmart.warehouse.upkeep import FAILURES

NO_RUN = "none"  # matches no row, so a model built for it shows only its columns


def failures(catalog: Catalog) -> dict[str, str]:
    """This build's errors, by run. The plan clears them, so a failed run is tried again."""
    if not catalog.exists(FAILURES):
        return {}
    return {row["run_id"]: row["reason"] for row in catalog.read(FAILURES).collect()}


def pending_runs(plan: DataFrame) -> list[Row]:
    return plan.where(F.col("is_pending")).select("run_id", "kind", "spec_file").collect()


def build_runs(
    table: RunTable,
    runs: list[Row],
    upstream: list[RunTable],
    kinds: list[str] | None,
    build: Callable[[str], DataFrame | None],
) -> int:
    """Returns how many runs were built. `build` gives None for a run that is to go no further.

    A run of another kind than `kinds` gets an empty partition.
    """
    catalog = table.catalog
    if any(not kinds or run["kind"] in kinds for run in runs) or not catalog.exists(table.name):
        shape = build(NO_RUN)
        assert shape is not None
        table.ensure(shape.schema)
    if not runs:
        return 0
    ready = set.intersection(
        {run["run_id"] for run in runs}, *(other.partitions() for other in upstream)
    )
    ready -= table.partitions() | RunTable(catalog, FAILURES).partitions()
    built = 0
    for run_id, kind, spec_file in (run for run in runs if run["run_id"] in ready):
        try:
            if kinds and kind not in kinds:
                table.add(run_id, None)
                continue
            with working_on(spec_file, f"building {table.name}"):
                if (frame := build(run_id)) is not None:
                    table.add(run_id, frame)
                    built += 1
        except Exception as error:
            table.drop({run_id})  # first, so that a full disk has room for the reason
            reason = (
                f"{spec_file}: {error}"
                if isinstance(error, SpecError)
                else f"{describe(error)} (in {table.name})"
            )
            record = local_frame(catalog.spark, [(reason,)], "reason string")
            RunTable(catalog, FAILURES).ensure(record.schema)
            RunTable(catalog, FAILURES).add(run_id, record)
    return built
