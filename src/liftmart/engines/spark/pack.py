"""Packs a table into blocks, so that later passes never pay for Spark's rows again."""

import math
from collections.abc import Iterator
from itertools import chain, groupby
from operator import itemgetter

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F
from pyspark.sql import types as T

from liftmart.arrays import Array
from liftmart.engines.spark import codec
from liftmart.engines.spark.block_store import delivered
from liftmart.engines.spark.blocks import fits_the_driver
from liftmart.engines.spark.direct import RowReader, stored_columns
from liftmart.engines.spark.frames import Output
from liftmart.engines.spark.spool import PIECES_SCHEMA, Spool
from liftmart.engines.spark.table import SparkTable
from liftmart.engines.spark.versions import dealt, to_arrow
from liftmart.storage import Access
from liftmart.tables import cohort
from liftmart.tables.encoding import assembled, encode, join, readings
from liftmart.tables.layout import Layout

BLOCKS_SCHEMA = "block int, features binary, data binary"
BUFFER_BYTES = 48_000_000
MAX_PIECES_PER_CUT = 1024
APART = ("x", "activity", "acted", "day", "flows", "drift")
PLAIN_NUMBERS = (T.BooleanType, T.IntegralType, T.FloatType, T.DoubleType)

Batches = Iterator[pa.RecordBatch]
Piece = dict[str, Array]


def select_columns(
    table: SparkTable, layout: Layout, for_scoring: bool, direct: dict[str, str]
) -> DataFrame:
    """Just what `encode` needs, under names that are safe whatever the user's were."""
    study = layout.study
    if layout.id_column:
        unit = table.own_text(layout.id_column)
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
    for label, (reading, name) in readings(layout, for_scoring).items():
        if label not in direct:
            columns[label] = getattr(table, reading)(name)
    if direct:
        columns |= {"file": F.col("_metadata.file_path"), "position": F.col("_metadata.row_index")}
    if layout.sparse and for_scoring:
        columns["sparse_keys"] = F.lit(layout.sparse)
        columns["sparse_values"] = F.array(*map(table.number, layout.sparse))
    elif layout.sparse:
        columns |= {
            "sparse_keys": F.map_keys("features"),
            "sparse_values": F.map_values("features"),
        }
    if not (layout.treatments or for_scoring):
        columns |= {name: F.col(name) for name in cohort.COLUMNS}
        columns["outcome_keys"] = F.map_keys("outcomes")
        columns["outcome_values"] = F.map_values("outcomes")
    selected = table.frame.select([value.alias(name) for name, value in columns.items()])
    key = F.xxhash64("id")
    group = F.when(F.col("cluster").isNull(), key).otherwise(F.xxhash64(F.lit(0), "cluster"))
    if study.is_pooled and not for_scoring:  # a customer has a row in each window
        key = F.xxhash64("id", "window_number")
    hashed = selected.where(F.col("id").isNotNull()).withColumns({"key": key, "group": group})
    return hashed.withColumn("block", F.pmod("group", F.lit(layout.n_blocks)).cast("int")).drop(
        "cluster"
    )


def _direct_columns(table: SparkTable, layout: Layout, for_scoring: bool) -> dict[str, str]:
    """The columns that tasks read from the table's files, by the names that `encode` knows."""
    if not layout.id_column:  # a generated id reorders the rows
        return {}
    stored = stored_columns(table.frame)
    return {
        key: name
        for key, (reading, name) in readings(layout, for_scoring).items()
        if reading == "number" and name in stored and isinstance(table.types[name], PLAIN_NUMBERS)
    }


def pack(table: SparkTable, layout: Layout, for_scoring: bool = False) -> Output:
    """One row per block. Rows are packed first and shuffled after, as a few large pieces."""
    table = table.without(layout.missing_codes_of(table.types))
    if fits_the_driver(layout.study):
        return _packed_here(to_arrow(select_columns(table, layout, for_scoring, {})), layout)
    direct = _direct_columns(table, layout, for_scoring)
    rows = select_columns(table, layout, for_scoring, direct)
    # Cut for too many blocks at once, a task's buffer would give pieces of a few rows each.
    n_blocks = layout.n_blocks
    span = math.isqrt(n_blocks) if n_blocks > MAX_PIECES_PER_CUT else 1
    spool = Spool.of(rows.sparkSession)
    access = Access.to(table.frame.inputFiles() if direct else [])

    def cut_rows(batches: Batches) -> Batches:
        return _cut(_encoded(layout, direct, access, batches), span, spool)

    def cut_again(batches: Batches) -> Batches:
        return _cut((piece for _, piece in _received(batches, spool)), 1, spool)

    def assemble(batches: Batches) -> Batches:
        return delivered(layout.study, _assemble(layout, spool, batches))

    pieces = rows.mapInArrow(cut_rows, PIECES_SCHEMA)
    if span > 1:
        spans = dealt(pieces, n_blocks // span + 1, "part")
        pieces = spans.mapInArrow(cut_again, PIECES_SCHEMA)
    parts = dealt(pieces, 2 * math.ceil(n_blocks / 16), "part")
    return parts.sortWithinPartitions("part").mapInArrow(assemble, BLOCKS_SCHEMA)


def _packed_here(rows: pa.Table, layout: Layout) -> pa.Table:
    columns = {name: rows[name].combine_chunks() for name in rows.column_names}
    block = columns["block"].to_numpy()
    arrays = assembled([encode(columns, layout) | {"block": block}], layout)
    block = arrays.pop("block")
    return pa.Table.from_batches(
        _block_row(int(number), {name: a[..., block == number] for name, a in arrays.items()})
        for number in (np.unique(block) if len(block) else [0])
    )


def _by_name(batch: pa.RecordBatch) -> dict[str, pa.Array]:
    return dict(zip(batch.schema.names, batch.columns, strict=True))


def _encoded(
    layout: Layout, direct: dict[str, str], access: Access, batches: Batches
) -> Iterator[Piece]:
    reader = RowReader(list(direct.values()), access)
    for batch in batches:
        for rows, values in reader.attach(batch) if direct else [(batch, [])]:
            numbers = [v.cast(pa.float32()) if v.type == pa.bool_() else v for v in values]
            columns = _by_name(rows) | dict(zip(direct, numbers, strict=True))
            yield encode(columns, layout) | {"block": rows["block"].to_numpy()}


def _cut(pieces: Iterator[Piece], span: int, spool: Spool) -> Batches:
    """The same rows again, each piece holding those of `span` neighbouring blocks."""
    buffer, size = [], 0
    for piece in chain(pieces, [None]):
        if piece is not None:
            buffer.append(piece)
            size += sum(array.nbytes for array in piece.values()) + 60 * len(piece["key"])
            size += sum(map(len, piece.get("flows", [])))
        if size > (0 if piece is None else BUFFER_BYTES):
            arrays, buffer, size = join(buffer, ("block",)), [], 0
            parts, starts = np.unique(arrays["block"] // span, return_index=True)
            for part, start, end in zip(parts, starts, [*starts[1:], None], strict=True):
                cut = {name: array[..., start:end] for name, array in arrays.items()}
                yield codec.row(part=int(part), piece=spool.send(codec.to_bytes(cut)))


def _received(batches: Batches, spool: Spool) -> Iterator[tuple[int, Piece]]:
    for batch in batches:
        for part, piece in zip(batch["part"].to_pylist(), batch["piece"], strict=True):
            yield part, dict(codec.Arrays.of(spool.receive(piece)))


def _assemble(layout: Layout, spool: Spool, batches: Batches) -> Batches:
    for number, received in groupby(_received(batches, spool), key=itemgetter(0)):
        arrays = assembled((piece for _, piece in received), layout)
        del arrays["block"]
        yield _block_row(number, arrays)


def _block_row(number: int, arrays: dict[str, np.ndarray]) -> pa.RecordBatch:
    """The features lie apart, so that passes that don't need them don't read them."""
    apart = [name for name in arrays if name.partition("/")[0] in APART]
    features = codec.to_bytes({name: arrays.pop(name) for name in apart})
    return codec.row(block=number, features=features, data=codec.to_bytes(arrays))
