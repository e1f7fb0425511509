"""Reading Parquet inside tasks, which is many times faster than receiving its rows from the JVM.

Paths on a disk and on S3 are read this way. A task runs beside the executor that would otherwise
open the same path, so this holds on a cluster with a shared mount too.
"""

from collections.abc import Iterator
from functools import cache
from itertools import chain
from typing import Any
from urllib.parse import unquote, urlparse

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from liftmart import storage

SWITCH = "spark.liftmart.directReads"
PARQUET = "org.apache.spark.sql.execution.datasources.parquet.ParquetFileFormat"
READ_CELLS = 2_000_000


def use_storage_of(spark: SparkSession) -> None:
    context: Any = vars(spark).get("_jsc")  # absent over Spark Connect

    @cache
    def setting(key: str) -> str | None:
        given = spark.conf.get(key, None) or spark.conf.get(f"spark.hadoop.{key}", None)
        return given or (context and context.hadoopConfiguration().get(key))

    storage.use_settings(setting)


def allows_direct_reads(spark: SparkSession) -> bool:
    return (spark.conf.get(SWITCH, None) or "").lower() != "false"


def _is_open_to_tasks(frame: DataFrame) -> bool:
    if not (allows_direct_reads(frame.sparkSession) and (files := frame.inputFiles())):
        return False
    one_of_each_store = {urlparse(uri)[:2]: uri for uri in files}.values()
    return all(
        storage.is_direct(uri) and (storage.local_path(uri) or storage.stamps([uri])[uri][0])
        for uri in one_of_each_store
    )


def block_files(frame: DataFrame) -> dict[int, str] | None:
    """Each block's file, if tasks can open them."""
    if not _is_open_to_tasks(frame):
        return None
    files = {n: unquote(uri) for n, uri in frame.select("block", F.input_file_name()).collect()}
    return files if all(files.values()) and len(set(files.values())) == len(files) else None


def stored_columns(frame: DataFrame) -> set[str]:
    """The columns that come unchanged, in the files' order, from Parquet that tasks can open."""
    java: Any = vars(frame).get("_jdf")  # Spark Connect does not show its plans
    if java is None or "_metadata" in frame.columns or not _is_open_to_tasks(frame):
        return set()
    analysed = leaf = java.queryExecution().withCachedData()
    while leaf.nodeName() in ("Project", "Filter", "SubqueryAlias"):
        leaf = leaf.child()
    if leaf.nodeName() != "LogicalRelation" or analysed.metadataOutput().isEmpty():
        return set()
    files = leaf.relation()
    if files.getClass().getSimpleName() != "HadoopFsRelation":
        return set()
    if files.fileFormat().getClass().getName() != PARQUET:
        return set()
    # An attribute prints as its name and an id, and any change to a column gives it a new id.
    ours, theirs = (set(plan.output().mkString("\0").split("\0")) for plan in (analysed, leaf))
    unchanged = {attribute.rpartition("#")[0] for attribute in ours & theirs}
    plain = {field.name for field in frame.schema if field.metadata.keys() <= {"comment"}}
    return (unchanged & plain) - set(files.partitionSchema().fieldNames())


class RowReader:
    """Fetches columns for rows that Spark names by file and position; fastest if in order."""

    def __init__(self, columns: list[str], access: storage.Access) -> None:
        self._columns, self._access = columns, access
        self._uri: str | None = None
        self._batches: Iterator[pa.RecordBatch] = iter(())
        self._batch, self._first = pa.record_batch({}), 0
        self._names: list[str | None] = []

    def _open(self, uri: str, position: int) -> None:
        system, path = self._access.resolve(unquote(uri))
        # From an object store, a row group comes in a few large requests.
        buffering: Any = (
            {"buffer_size": 65_536} if storage.local_path(uri) else {"pre_buffer": True}
        )
        file = pq.ParquetFile(system.open_input_file(path), **{"pre_buffer": False} | buffering)
        spelled = {name.lower(): name for name in file.schema_arrow.names}
        self._names = [spelled.get(name.lower()) for name in self._columns]
        group, self._first = 0, 0
        while self._first + file.metadata.row_group(group).num_rows <= position:
            group, self._first = group + 1, self._first + file.metadata.row_group(group).num_rows
        size, present = max(4096, READ_CELLS // len(self._columns)), list(filter(None, self._names))
        self._batches = chain.from_iterable(
            file.iter_batches(size, [one], present, use_threads=False)
            for one in range(group, file.num_row_groups)
        )
        self._uri, self._batch = uri, next(self._batches)

    def attach(self, batch: pa.RecordBatch) -> Iterator[tuple[pa.RecordBatch, list[pa.Array]]]:
        """Parts of a batch that has `file` and `position`, each with its values of the columns."""
        files = batch["file"].dictionary_encode()
        file_of, position = files.indices.to_numpy(), batch["position"].to_numpy()
        start = 0
        while start < len(position):
            uri = files.dictionary[file_of[start]].as_py()
            if uri != self._uri or position[start] < self._first:
                self._open(uri, position[start])
            while position[start] >= self._first + self._batch.num_rows:
                self._first += self._batch.num_rows
                self._batch = next(self._batches)
            offsets = position[start:] - self._first
            inside = (offsets >= 0) & (offsets < self._batch.num_rows)
            inside &= file_of[start:] == file_of[start]
            size = len(inside) if inside.all() else int(inside.argmin())
            if (np.diff(offsets[:size]) == 1).all():
                rows = self._batch.slice(offsets[0], size)
            else:
                rows = self._batch.take(offsets[:size])
            # Spark too reads a column that one file lacks as null.
            values = [rows[name] if name else pa.nulls(size, pa.float64()) for name in self._names]
            yield batch.slice(start, size), values
            start += size
