"""An executor's own copies of blocks from an object store, since a fit reads each many times.

A block's path is never used twice, so a copy can't be out of date.
"""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
from pyarrow import fs
from pyspark.sql import SparkSession

from liftmart.release import digest


def _folder() -> Path:
    """Spark deletes it when it stops."""
    return Path(os.environ["SPARK_LOCAL_DIRS"].split(",")[0], "liftmart-blocks")


def keep_copy(path: str, content: pa.Buffer) -> None:
    """Copies never take more of the disk than they leave free."""
    (folder := _folder()).mkdir(mode=0o700, exist_ok=True)
    with suppress(OSError):  # another task may be moving its file, or the disk may be full
        if sum(file.stat().st_size for file in os.scandir(folder)) < shutil.disk_usage(folder).free:
            with tempfile.NamedTemporaryFile(dir=folder, delete=False) as file:
                file.write(content)
            os.replace(file.name, folder / digest(path))


def opened(system: fs.FileSystem, path: str) -> pa.NativeFile:
    if system.type_name == "local":
        return pa.memory_map(path)
    with suppress(FileNotFoundError):
        return pa.memory_map(str(_folder() / digest(path)))
    with system.open_input_file(path) as file:
        content = file.read_buffer()
    keep_copy(path, content)
    return pa.BufferReader(content)


def forget_copies(spark: SparkSession) -> None:
    def forget(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        shutil.rmtree(_folder(), ignore_errors=True)
        return (batch.slice(0, 0) for batch in batches)

    spark.range(10_000).mapInArrow(forget, "id long").collect()
