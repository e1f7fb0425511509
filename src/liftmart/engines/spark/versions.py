"""Everything that differs between PySpark 3.5, 4.0 and the later releases."""

from itertools import count
from typing import Any, cast

import cloudpickle
import numpy as np
import pyarrow as pa
import pyspark
from pyspark.serializers import NoOpSerializer
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas import types
from pyspark.sql.types import StructType


def series(version: str) -> tuple[int, int]:
    major, minor, *_ = version.split(".")
    return int(major), int(minor)


SPARK = series(pyspark.__version__)
JAVAS = (17,) if SPARK < (4, 0) else (17, 21) if SPARK < (4, 2) else (17, 21, 25)
# PySpark 3.5 comes with no Connect server, and its client can't send all of our queries.
HAS_CONNECT = SPARK >= (4, 0)
DEFAULTS_OF_SPARK_4 = {
    "spark.sql.legacy.createHiveTableByDefault": "false",
    "spark.sql.legacy.ctePrecedencePolicy": "CORRECTED",
    "spark.sql.legacy.timeParserPolicy": "CORRECTED",
    **{
        f"spark.sql.parquet.{kind}RebaseModeIn{direction}": "CORRECTED"
        for kind in ("datetime", "int96")
        for direction in ("Read", "Write")
    },
}

if SPARK < (4, 0):  # its own copy overflows the stack on Python 3.14
    vars(pyspark.cloudpickle)["dumps"] = cloudpickle.dumps


def parse_schema(declared: str) -> StructType:
    if SPARK >= (4, 0):
        return cast(StructType, StructType.fromDDL(declared))
    return SparkSession.active().createDataFrame([], declared).schema


def to_arrow_schema(schema: StructType) -> pa.Schema:
    zone: dict[str, Any] = {"timezone": "UTC"} if SPARK >= (4, 2) else {}
    return types.to_arrow_schema(schema, **zone)


def to_arrow(frame: DataFrame) -> pa.Table:
    if SPARK >= (4, 0):
        return frame.toArrow()
    old: Any = frame
    schema = to_arrow_schema(frame.schema)
    batches = old._collect_as_arrow()
    return pa.Table.from_batches(batches).cast(schema) if batches else schema.empty_table()


def from_arrow(spark: SparkSession, rows: pa.Table) -> DataFrame:
    rows = rows.combine_chunks()  # Spark silently drops whatever follows an empty chunk
    if SPARK >= (4, 0):
        return spark.createDataFrame(rows)
    old: Any = spark
    schema = types.from_arrow_schema(rows.schema)
    rows = rows.cast(to_arrow_schema(schema))
    stream, java = pa.BufferOutputStream(), old._jvm
    with pa.ipc.new_stream(stream, rows.schema) as writer:
        writer.write_table(rows, 10_000)

    class AsItIs(NoOpSerializer):
        def dump_stream(self, content: Any, file: Any) -> None:
            file.write(content)

    batches = old._sc._serialize_to_jvm(
        stream.getvalue(),
        AsItIs(),
        java.PythonSQLUtils.readArrowStreamFromFile,
        java.ArrowIteratorServer,
    )
    return DataFrame(
        java.PythonSQLUtils.toDataFrame(batches, schema.json(), old._jsparkSession), old
    )


def try_cast(value: Column, kind: str) -> Column:
    if SPARK >= (4, 0):
        return value.try_cast(kind)
    spark: Any = SparkSession.active()
    plans, plain = (
        spark._jvm.org.apache.spark.sql.catalyst.expressions,
        vars(value.cast(kind))["_jc"].expr(),
    )
    tried = plans.Cast(plain.child(), plain.dataType(), plain.timeZoneId(), plans.EvalMode.TRY())
    return cast(Any, Column)(spark._jvm.org.apache.spark.sql.Column(tried))


def dealt(frame: DataFrame, parts: int, column: str) -> DataFrame:
    """Each row goes to the partition that its column numbers, modulo their count."""
    if SPARK >= (4, 1):
        return frame.repartitionById(parts, column)
    from sklearn.utils import murmurhash3_32

    # Spark can only deal by hash, so each number gives way to one whose hash is that number.
    for doublings in count(4):
        hashes = murmurhash3_32(np.arange(parts << doublings, dtype=np.int32), seed=42)
        found, keys = np.unique(hashes % parts, return_index=True)
        if len(found) == parts:
            break
    key = F.expr(f"array({', '.join(map(str, keys))})")[F.col(column) % parts]
    return frame.repartition(parts, key)


def kept_on_executors(frame: DataFrame) -> DataFrame:
    if SPARK < (4, 0):
        return frame.localCheckpoint()
    return frame.localCheckpoint(storageLevel=pyspark.StorageLevel.DISK_ONLY_2)


def start_thrift(spark: Any) -> None:
    server = spark._jvm.org.apache.spark.sql.hive.thriftserver.HiveThriftServer2
    if SPARK < (4, 0):
        server.startWithContext(spark._jsparkSession.sqlContext())
    else:
        server.startWithSparkSession(spark._jsparkSession, True)
