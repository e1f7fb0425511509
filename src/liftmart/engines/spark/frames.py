"""Rows as a DataFrame, or as an Arrow table on the driver where they are few.

A Spark job takes a good part of a second however little it does, so few rows go around Spark.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial, reduce
from operator import and_
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import StructType

from liftmart import storage
from liftmart.engines.spark.versions import from_arrow, parse_schema, to_arrow, to_arrow_schema
from liftmart.findings import Row

type Output = DataFrame | pa.Table


@cache
def struct(schema: str) -> StructType:
    return parse_schema(schema)


def arrow_schema(schema: str) -> pa.Schema:
    return to_arrow_schema(struct(schema))


def local_rows(rows: Iterable[tuple[Any, ...]], schema: str) -> pa.Table:
    empty = arrow_schema(schema)
    return pa.Table.from_pylist([dict(zip(empty.names, row, strict=True)) for row in rows], empty)


def as_frame(spark: SparkSession, rows: Output) -> DataFrame:
    return from_arrow(spark, rows).coalesce(1) if isinstance(rows, pa.Table) else rows


def local_frame(spark: SparkSession, rows: Iterable[tuple[Any, ...]], schema: str) -> DataFrame:
    """Made through Arrow, so that no Python worker has to start."""
    return as_frame(spark, local_rows(rows, schema))


def schema_of(rows: Output) -> StructType:
    return from_arrow_schema(rows.schema) if isinstance(rows, pa.Table) else rows.schema


def read_parquet(folder: str, columns: list[str] | None = None, where: Any = None) -> pa.Table:
    system, path = storage.resolve(folder)
    return pq.read_table(path, columns=columns, filters=where, partitioning=None, filesystem=system)


def write_parquet(rows: pa.Table, folder: str) -> None:
    """The caller must not let anyone read the folder until this returns."""
    system, path = storage.resolve(folder)
    storage.make_folder(system, path)
    pq.write_table(rows, f"{path}/rows.parquet", store_schema=False, filesystem=system)


@dataclass(frozen=True)
class Dataset:
    """Rows that can be had in either form. Nothing is read or planned until one is asked for."""

    spark: SparkSession
    make_frame: Callable[[], DataFrame]
    read: Callable[[list[str] | None, Any], pa.Table] | None = None  # columns and a filter
    conditions: tuple[tuple[str, str], ...] = ()

    @classmethod
    def of(cls, spark: SparkSession, rows: Output) -> Dataset:
        if not isinstance(rows, pa.Table):
            return cls(spark, lambda: rows)

        def read(columns: list[str] | None, where: Any) -> pa.Table:
            kept = rows if where is None else rows.filter(where)
            return kept.select(columns or kept.column_names)

        return cls(spark, partial(as_frame, spark, rows), read)

    def where(self, **equal: str) -> Dataset:
        return replace(self, conditions=(*self.conditions, *equal.items()))

    @cached_property
    def frame(self) -> DataFrame:
        frame = self.make_frame()
        for name, value in self.conditions:
            frame = frame.where(F.col(name) == value)
        return frame

    def arrow(self, *columns: str) -> pa.Table:
        """For rows that are known to be few."""
        if self.read is None:
            return to_arrow(self.frame.select(*columns or "*"))
        tests = [pc.field(name) == value for name, value in self.conditions]
        return self.read(list(columns) or None, reduce(and_, tests) if tests else None)

    def records(self, *columns: str) -> list[Row]:
        return list(self.arrow(*columns).to_pylist(maps_as_pydicts="strict"))
