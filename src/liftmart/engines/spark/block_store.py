"""Stores frames of blocks, as Parquet with one file for each.

Where all tasks share a machine, they write the files themselves, which spares each block several
copies inside the JVM. Spark's own write then has no rows.
"""

import os
from collections.abc import Iterable, Iterator

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark import TaskContext
from pyspark.sql import DataFrame

from liftmart import storage
from liftmart.engines.spark.spool import Spool
from liftmart.passes.study import Study

FOLDER = "liftmart.blockFolder"  # a property of the job, which its tasks can read
# Blocks are read many times, and each must be a file of its own.
OPTIONS = {"compression": "none", "parquet.enable.dictionary": "false", "maxRecordsPerFile": "1"}


def write_blocks(frame: DataFrame, location: str) -> None:
    """Into a folder that has no blocks yet."""
    spark, writer = frame.sparkSession, frame.write.options(**OPTIONS)
    context = getattr(spark, "_sc", None)  # absent over Spark Connect
    if context is None or not Spool.of(spark).by_file or not location.startswith("file:"):
        return writer.parquet(location, "append")
    os.makedirs(folder := storage.resolve(location)[1], exist_ok=True)
    context.setLocalProperty(FOLDER, folder)
    try:
        writer.parquet(location, "append")
    finally:
        context.setLocalProperty(FOLDER, None)


def keep_blocks(frame: DataFrame, location: str) -> DataFrame:
    write_blocks(frame, location)
    return frame.sparkSession.read.schema(frame.schema).parquet(location)


def delivered(study: Study, rows: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """The last step of a task that makes blocks, one to a batch."""
    task = TaskContext.get()
    folder = task and task.getLocalProperty(FOLDER)
    if not folder:
        yield from rows
        return
    for row in rows:
        pq.write_table(
            pa.table(row.append_column("period", [study.period])),
            f"{folder}/{study.period}-{row['block'][0]}.parquet",
            compression="none",
            use_dictionary=False,
            write_statistics=["period"],
            store_schema=False,
        )
