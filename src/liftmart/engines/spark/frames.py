"""Small DataFrames from rows that the driver has."""

from collections.abc import Iterable
from functools import cache
from typing import Any, cast

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import to_arrow_schema
from pyspark.sql.types import StructType


@cache
def struct(schema: str) -> StructType:
    return cast(StructType, StructType.fromDDL(schema))


def arrow_schema(schema: str) -> pa.Schema:
    return to_arrow_schema(struct(schema), timezone="UTC")


def local_frame(spark: SparkSession, rows: Iterable[tuple[Any, ...]], schema: str) -> DataFrame:
    """Made through Arrow, so that no Python worker has to start."""
    empty = arrow_schema(schema)
    table = pa.Table.from_pylist([dict(zip(empty.names, row, strict=True)) for row in rows], empty)
    return spark.createDataFrame(table, struct(schema)).coalesce(1)
