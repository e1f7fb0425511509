"""The version that a Delta or Iceberg table is at, and how to go on reading that one."""

import re
from contextlib import suppress
from typing import NamedTuple

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, SparkSession

from liftmart.catalog.description import Description
from liftmart.release import digest

NAME = r"(?:\w+|`(?:[^`\n]|``)+`)"
TABLE_IN_PLAN = re.compile(rf"SubqueryAlias ({NAME}(?:\.{NAME}){{2,}})$", re.MULTILINE)


class TableVersion(NamedTuple):
    table: str
    version: int | None  # Delta's version or Iceberg's snapshot id; an empty table may have none
    identity: str  # differs for anything that may have other rows or columns
    can_be_pinned: bool  # whether VERSION AS OF gives the table as it is now
    table_id: str | None = None  # Delta's. A table that is made anew numbers its versions anew.


def at_version(relation: str, version: int | None) -> str:
    return relation if version is None else f"{relation} version as of {version}"


def read_version(spark: SparkSession, relation: str, version: int | None) -> DataFrame:
    if version is None:
        return spark.table(relation)
    return spark.sql(f"select * from {at_version(relation, version)}")


def delta_id(spark: SparkSession, relation: str) -> str:
    return str(spark.sql(f"describe detail {relation}").collect()[0]["id"])


def _of_delta(spark: SparkSession, relation: str) -> TableVersion:
    table_id = delta_id(spark, relation)
    (commit,) = spark.sql(f"describe history {relation} limit 1").collect()
    identity = digest(table_id, commit["version"], commit["timestamp"])
    return TableVersion(relation, commit["version"], identity, True, table_id)


def _of_iceberg(spark: SparkSession, relation: str) -> TableVersion:
    log = spark.table(f"{relation}.metadata_log_entries")
    *earlier, now = log.select("file", "latest_snapshot_id", "timestamp").collect()
    # A snapshot is read with the columns that it had, and a later commit may have changed them.
    is_latest = now[1] is not None and all(entry[1] != now[1] for entry in earlier)
    return TableVersion(relation, now[1], digest(tuple(now)), is_latest)


def _version(spark: SparkSession, relation: str, described: Description) -> list[TableVersion]:
    read = {"delta": _of_delta, "iceberg": _of_iceberg}.get(described.file_format)
    return [read(spark, relation)] if read else []


def table_versions(spark: SparkSession, relation: str) -> list[TableVersion]:
    """The table's own, or those of all the Delta and Iceberg tables below a view."""
    if not (described := Description.of(spark, relation)).is_view:
        return _version(spark, relation, described)
    ((plan,),) = spark.sql(f"explain extended select * from {relation}").collect()
    versions = []
    for name in sorted(set(TABLE_IN_PLAN.findall(plan))):
        with suppress(AnalysisException):  # a path, which the catalog does not know
            versions += _version(spark, name, Description.of(spark, name))
    return versions
