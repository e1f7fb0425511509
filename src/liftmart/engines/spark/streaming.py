"""Brings a DataFrame's rows to the driver in order, without ever holding them all."""

from collections.abc import Iterator

import pyarrow as pa
from pyspark.sql import DataFrame

from liftmart.engines.spark import codec
from liftmart.engines.spark.versions import to_arrow_schema


def _serialised(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    options = pa.ipc.IpcWriteOptions(compression="zstd")  # the driver holds a partition of these
    for batch in batches:
        stream = pa.BufferOutputStream()
        with pa.ipc.new_stream(stream, batch.schema, options=options) as writer:
            writer.write(batch)
        yield codec.row(batch=stream.getvalue())


def batches(frame: DataFrame) -> Iterator[pa.RecordBatch]:
    schema = to_arrow_schema(frame.schema)
    plain = frame.toDF(*(f"c{i}" for i in range(len(schema))))
    for (content,) in plain.mapInArrow(_serialised, "batch binary").toLocalIterator():
        yield (
            pa.ipc.open_stream(content).read_next_batch().rename_columns(schema.names).cast(schema)
        )
