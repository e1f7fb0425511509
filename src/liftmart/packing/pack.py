"""Packs a table into blocks, so that later passes never pay for Spark's rows again."""

from collections.abc import Iterator
from functools import partial
from itertools import chain

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from liftmart.packing.columns import Table
from liftmart.packing.encoding import encode, join
from liftmart.packing.layout import Layout, Treatment
from liftmart.spark import codec

BLOCKS_SCHEMA = "block int, features binary, data binary"
BUFFER_BYTES = 48_000_000
MAX_BLOCKS_PER_TASK = 512


def _treatment(table: Table, treatment: Treatment) -> Column:
    if treatment.codes is None:
        code = table.finite(treatment.column)
    else:
        pairs = map(F.lit, chain.from_iterable((treatment.codes or {"": -1}).items()))
        code = F.try_element_at(F.create_map(*pairs), table.text(treatment.column))
    return F.coalesce(code.cast("tinyint"), F.lit(-1).cast("tinyint"))


def select_columns(table: Table, layout: Layout, for_scoring: bool) -> DataFrame:
    """Just what `encode` needs, under names that are safe whatever the user's were."""
    study = layout.study
    if layout.id_column:
        unit = table.text(layout.id_column)
    else:
        # Identical rows are interchangeable, so numbering them in any order gives the same table.
        content = table.content_hash()
        unit = F.concat_ws(
            "-", F.hex(content), F.row_number().over(Window.partitionBy(content).orderBy(content))
        )
    cluster = study.keys.cluster_column
    columns = {
        "id": unit,
        "cluster": table.text(cluster) if cluster in table.types else F.lit(None).cast("string"),
    }
    columns |= {f"number{j}": table.number(number.name) for j, number in enumerate(layout.numbers)}
    columns |= {f"text{j}": table.text(text.name) for j, text in enumerate(layout.texts)}
    columns |= {f"window{j}": table.number(name) for j, name in enumerate(layout.window)}
    for k, outcome in enumerate(study.outcomes):
        columns[f"y{k}"] = F.lit(0.0) if for_scoring else table.finite(outcome.name)
    for j, segment in enumerate(layout.segments):
        columns[f"segment{j}"] = (
            table.finite(segment.name) if segment.edges else table.text(segment.name)
        )
    if layout.sparse and for_scoring:
        columns["sparse_keys"] = F.lit(layout.sparse)
        columns["sparse_values"] = F.array(*map(table.number, layout.sparse))
    elif layout.sparse:
        columns |= {
            "sparse_keys": F.map_keys("features"),
            "sparse_values": F.map_values("features"),
        }
    if layout.treatments and not for_scoring:
        columns |= {f"treatment{j}": _treatment(table, t) for j, t in enumerate(layout.treatments)}
    elif not for_scoring:
        columns |= {name: F.col(name) for name in ("is_active", "taken", "ineligible")}
    selected = table.frame.select([value.alias(name) for name, value in columns.items()])
    key = F.xxhash64("id")
    group = F.when(F.col("cluster").isNull(), key).otherwise(F.xxhash64(F.lit(0), "cluster"))
    hashed = selected.where(F.col("id").isNotNull()).withColumns({"key": key, "group": group})
    return hashed.withColumn("block", F.pmod("group", F.lit(layout.n_blocks)).cast("int")).drop(
        "cluster"
    )


def pack(table: Table, layout: Layout, for_scoring: bool = False) -> DataFrame:
    """One row per block. Rows are packed first and shuffled after, as a few large pieces."""
    rows = select_columns(table, layout, for_scoring)
    if not layout.study.n_rows:
        empty = encode(pa.RecordBatch.from_pylist([], rows.limit(0).toArrow().schema), layout)
        return rows.sparkSession.createDataFrame(pa.Table.from_batches([_block_row(0, empty)]))
    if layout.n_blocks > MAX_BLOCKS_PER_TASK:
        # Otherwise a task's buffer would be cut into pieces of a few rows each.
        rows = rows.repartitionById(layout.n_blocks // 4, F.floor(F.col("block") / 4).cast("int"))
    pieces = rows.mapInArrow(partial(_pieces, layout), "block int, piece binary")
    return pieces.repartitionById(layout.n_blocks, "block").mapInArrow(_assemble, BLOCKS_SCHEMA)


def _pieces(layout: Layout, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    buffer = []
    for batch in chain(batches, [None]):
        if batch is not None and batch.num_rows:
            buffer.append(encode(batch, layout) | {"block": batch["block"].to_numpy()})
        if buffer and (
            batch is None
            or sum(
                part["x"].nbytes + part["arm"].nbytes + 100 * len(part["key"]) for part in buffer
            )
            > BUFFER_BYTES
        ):
            arrays, buffer = join(buffer), []
            block = arrays.pop("block")
            for number in np.unique(block):
                rows = np.flatnonzero(block == number)
                piece = {name: np.take(array, rows, axis=-1) for name, array in arrays.items()}
                yield codec.row(block=int(number), piece=codec.to_bytes(piece))


def _assemble(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    received = [(batch["block"][0].as_py(), piece) for batch in batches for piece in batch["piece"]]
    if received:
        arrays = join((dict(codec.Arrays.of(piece)) for _, piece in received), ("group", "key"))
        yield _block_row(received[0][0], arrays)


def _block_row(number: int, arrays: dict[str, np.ndarray]) -> pa.RecordBatch:
    """The features lie apart, so that passes that don't need them don't read them."""
    features = codec.to_bytes({"x": arrays.pop("x")})
    return codec.row(block=number, features=features, data=codec.to_bytes(arrays))
