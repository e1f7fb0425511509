"""Each input table as it was when a run was planned. A step is kept only if that still holds."""

from collections.abc import Iterable
from typing import NamedTuple

from pyspark.sql import SparkSession

from liftmart import storage
from liftmart.catalog.fingerprints import table_fingerprint
from liftmart.errors import DataError
from liftmart.findings import Row
from liftmart.release import digest


class InputState(NamedTuple):
    relation: str
    files: str | None = None  # a hash of its columns and its files' sizes and times; None if absent
    query: int | None = None  # Spark's hash of how it is read, which a view's text is part of
    fingerprint: str | None = None


def input_state(spark: SparkSession, relation: str) -> InputState:
    """Reads no rows, so it has no fingerprint yet."""
    if not spark.catalog.tableExists(relation):
        return InputState(relation)
    frame = spark.table(relation)
    stamps = storage.stamps(frame.inputFiles())
    # Without files, as behind JDBC, only the rows themselves can show a change.
    return InputState(
        relation, digest(frame.dtypes, stamps), frame.semanticHash() if stamps else None
    )


def check_unchanged(spark: SparkSession, planned: Iterable[Row]) -> None:
    for relation, files, query, fingerprint in (InputState(**state) for state in planned):
        now = input_state(spark, relation)
        # Spark's hash can differ for the same query, so a difference only calls for a closer look.
        is_suspect = files and (query is None or now.query != query)
        if now.files != files or (is_suspect and table_fingerprint(spark, relation) != fingerprint):
            raise DataError(
                f"The table {relation.replace('`', '')} changed during the build, so nothing was"
                " published from it. Run dbt build again. If it is a view, it must give the same"
                " rows each time that it is read."
            )
