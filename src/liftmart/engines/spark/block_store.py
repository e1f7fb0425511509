"""Stores frames of blocks, as Parquet with one file for each.

Where all tasks share a machine, they write the files themselves, which spares each block several
copies inside the JVM. Spark's own write then has no rows.
"""

import pickle
import tempfile
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark import TaskContext
from pyspark.sql import DataFrame

from liftmart import storage
from liftmart.engines.spark.block_cache import keep_copy
from liftmart.engines.spark.spool import Spool
from liftmart.passes.study import Study

# A property of the job, which its tasks can read. Spark logs it, so it only names a private file,
# which has the folder and the keys to its storage.
FOLDER = "liftmart.blockFolder"
# Blocks are read many times, and each must be a file of its own.
OPTIONS = {"compression": "none", "parquet.enable.dictionary": "false", "maxRecordsPerFile": "1"}

_write = partial(
    pq.write_table,
    compression="none",
    use_dictionary=False,
    write_statistics=["period"],
    store_schema=False,
)


def write_blocks(frame: DataFrame, location: str) -> None:
    """Into a folder that has no blocks yet."""
    spark, writer = frame.sparkSession, frame.write.options(**OPTIONS)
    context = getattr(spark, "_sc", None)  # absent over Spark Connect
    if context is None or not Spool.of(spark).by_file or not storage.is_direct(location):
        return writer.parquet(location, "append")
    storage.make_folder(*(place := storage.resolve(location)))
    with tempfile.NamedTemporaryFile(dir=context._temp_dir, delete_on_close=False) as file:
        pickle.dump(place, file)
        file.close()
        context.setLocalProperty(FOLDER, file.name)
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
    place = task and task.getLocalProperty(FOLDER)
    if not place:
        yield from rows
        return
    system, folder = pickle.loads(Path(place).read_bytes())
    for row in rows:
        path = f"{folder}/{study.period}-{row['block'][0]}.parquet"
        table = pa.table(row.append_column("period", [study.period]))
        if system.type_name == "local":
            _write(table, path)
        else:
            _write(table, written := pa.BufferOutputStream())
            keep_copy(path, content := written.getvalue())
            with system.open_output_stream(path) as file:
                file.write(content)
