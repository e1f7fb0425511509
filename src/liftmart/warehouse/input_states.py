"""Each input table as it was when a run was planned. A step is kept only if that still holds."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from pyspark.sql import DataFrame, SparkSession

from liftmart import storage
from liftmart.catalog.fingerprints import table_fingerprint
from liftmart.catalog.table_versions import at_version, delta_id, read_version, table_versions
from liftmart.errors import DataError
from liftmart.findings import Row
from liftmart.release import digest


class InputState(NamedTuple):
    relation: str
    files: str | None = None  # a hash of its columns and its files or versions; None if absent
    query: int | None = None  # Spark's hash of how it is read, which a view's text is part of
    fingerprint: str | None = None
    versions: dict[str, int | None] | None = None  # of the Delta and Iceberg tables that it reads
    pinned: int | None = None  # the version that each step reads, whatever is written meanwhile
    table_id: str | None = None
    columns: str | None = None

    @property
    def is_versioned(self) -> bool:
        """Whether `files` alone tells its rows. A view may depend on the day, or on chance."""
        return self.relation in (self.versions or {})

    def read(self, spark: SparkSession) -> DataFrame:
        return read_version(spark, self.relation, self.pinned)


def input_state(spark: SparkSession, relation: str, has_versions: bool = True) -> InputState:
    """Reads no rows, so it has no fingerprint yet."""
    if not spark.catalog.tableExists(relation):
        return InputState(relation)
    found = table_versions(spark, relation) if has_versions else []
    versions = {one.table: one.version for one in found} or None
    frame = spark.table(relation)
    if found and (own := found[0]).table == relation:
        pinned = own.version if own.can_be_pinned else None
        columns = digest(frame.dtypes)
        return InputState(relation, own.identity, 0, None, versions, pinned, own.table_id, columns)
    stamps = storage.stamps(frame.inputFiles())
    # Without files, as behind JDBC, only the rows themselves can show a change.
    query = frame.semanticHash() if stamps or found else None
    return InputState(relation, digest(frame.dtypes, stamps, found), query, None, versions)


def read_input(spark: SparkSession, planned: Iterable[Row], relation: str) -> DataFrame:
    return next(InputState(**s) for s in planned if s["relation"] == relation).read(spark)


def with_versions(sql: str, planned: Iterable[Row]) -> str:
    """The staging models' SQL, made to read the versions that the run was planned on."""
    pinned = {
        state["relation"]: state["pinned"] for state in planned if state["pinned"] is not None
    }
    if not pinned:
        return sql
    tables = rf"(?<=from )({'|'.join(map(re.escape, pinned))})(?![\w.`])"
    return re.sub(tables, lambda table: at_version(table[0], pinned[table[0]]), sql)


def _has_changed(spark: SparkSession, was: InputState) -> bool:
    if was.pinned is not None:  # the staging SQL was written for the columns as they are now
        is_another = was.table_id and was.table_id != delta_id(spark, was.relation)
        return is_another or was.columns != digest(spark.table(was.relation).dtypes)
    now = input_state(spark, was.relation, has_versions=bool(was.versions))
    if now.files != was.files:
        return True
    # Spark's hash can differ for the same query, so a difference only calls for a closer look.
    is_suspect = bool(was.files) and (was.query is None or now.query != was.query)
    return is_suspect and table_fingerprint(spark, was.relation) != was.fingerprint


def check_unchanged(spark: SparkSession, planned: Iterable[Row]) -> None:
    for state in (InputState(**state) for state in planned):
        if _has_changed(spark, state):
            remedy = "If it is a view, it must give the same rows each time that it is read."
            if state.versions and not state.is_versioned:
                remedy = "If the tables below this view are written to often, make it a table."
            raise DataError(
                f"The table {state.relation.replace('`', '')} changed during the build, so nothing"
                f" was published from it. Run dbt build again. {remedy}"
            )
