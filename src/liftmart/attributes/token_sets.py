"""Gathers lines into each customer's set of tokens.

Spark's `collect_set` shuffles, sorts and boxes every line. Here lines travel as a few large
pieces, and a set costs one sort of integers.
"""

from collections.abc import Iterator
from functools import partial
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from liftmart.engines.spark import codec
from liftmart.engines.spark.spool import PIECES_SCHEMA, Spool
from liftmart.engines.spark.versions import dealt
from liftmart.limits import MAX_TOKENS_PER_CUSTOMER

VECTORS_SCHEMA = "customer_id string, tokens array<bigint>"
PART_LINES = 4_000_000
BUFFER_LINES = 2_000_000
MAX_SPOOLED_PARTS = 64  # the files would grow with the square of it

Batches = Iterator[pa.RecordBatch]


def token_sets(lines: DataFrame) -> DataFrame:
    """From `customer_id` and `token`, to the tokens' distinct hashes in ascending order."""
    known = lines.dropna()
    n_parts = 2 * (1 + known.count() // (2 * PART_LINES))
    spool = Spool.of(lines.sparkSession) if n_parts <= MAX_SPOOLED_PARTS else Spool(by_file=False)
    hashed = known.select(
        "customer_id",
        F.xxhash64("token").alias("token"),
        F.pmod(F.xxhash64("customer_id"), F.lit(n_parts)).alias("part"),
    )
    pieces = hashed.mapInArrow(partial(_cut, spool, n_parts), PIECES_SCHEMA)
    return dealt(pieces, n_parts, "part").mapInArrow(partial(_sets, spool), VECTORS_SCHEMA)


def _cut(spool: Spool, n_parts: int, batches: Batches) -> Batches:
    buffer, size = [], 0
    for batch in chain(batches, [None]):
        if batch is not None:
            buffer.append(batch)
            size += len(batch)
        if size > (0 if batch is None else BUFFER_LINES):
            lines, buffer, size = pa.concat_batches(buffer).sort_by("part"), [], 0
            parts, starts = np.unique(lines["part"].to_numpy(), return_index=True)
            for part, start, end in zip(parts, starts, [*starts[1:], len(lines)], strict=True):
                piece = lines.drop_columns("part")[start:end]
                if len(piece) > 1.5 * len(lines) / n_parts:  # as when all guests share one id
                    distinct = pa.table(piece).group_by(piece.column_names, use_threads=False)
                    (piece,) = distinct.aggregate([]).combine_chunks().to_batches()
                yield codec.row(part=int(part), piece=spool.send(codec.stream(piece)))


def _sets(spool: Spool, batches: Batches) -> Batches:
    cells = (cell for batch in batches for cell in batch["piece"])
    pieces = [pa.ipc.open_stream(spool.receive(cell)).read_next_batch() for cell in cells]
    if not pieces:
        return
    customers, tokens = map(pc.dictionary_encode, pa.concat_batches(pieces).columns)
    ascending = np.sort(tokens.dictionary.to_numpy())
    rank = np.searchsorted(ascending, tokens.dictionary.to_numpy())[tokens.indices.to_numpy()]
    pairs = np.sort(customers.indices.to_numpy().astype(np.int64) << 32 | rank)
    pairs = pairs[np.diff(pairs, prepend=-1) > 0]
    offsets = np.searchsorted(pairs, np.arange(len(customers.dictionary) + 1) << 32)
    sets = pa.ListArray.from_arrays(offsets.astype(np.int32), ascending[pairs & 0xFFFFFFFF])
    kept = pc.list_slice(sets, 0, MAX_TOKENS_PER_CUSTOMER)
    yield pa.record_batch({"customer_id": customers.dictionary, "tokens": kept})
