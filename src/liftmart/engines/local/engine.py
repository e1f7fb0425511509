"""Packs a table in memory into the very blocks that Spark would make of it."""

from itertools import pairwise

import numpy as np
import pyarrow as pa

from liftmart.arrays import Array
from liftmart.engines.local.blocks import LocalBlocks, count_threads, threads
from liftmart.engines.local.hashing import xxhash64
from liftmart.engines.local.table import LocalTable
from liftmart.passes.block import Block
from liftmart.tables.encoding import assembled, encode, readings
from liftmart.tables.layout import Layout

PIECE_CELLS = 6_000_000


def customer_ids(table: LocalTable, layout: Layout) -> pa.Array:
    """Each row's id. Without a column of them, a hash of the row and a count of its copies."""
    table = table.without(layout.missing_codes_of(table.types))
    if layout.id_column:
        return table.own_text(layout.id_column)
    content = table.content_hash().view(np.uint64)
    order = np.argsort(content, kind="stable")
    copy = np.empty(len(order), int)
    copy[order] = 1 + np.arange(len(order)) - np.searchsorted(content[order], content[order])
    return pa.array(
        map("{:X}-{}".format, content.tolist(), copy.tolist(), strict=True), pa.large_string()
    )


class LocalEngine:
    spark_ml = None

    def pack(self, table: LocalTable, layout: Layout, for_scoring: bool = False) -> LocalBlocks:
        ids, cluster = customer_ids(table, layout), layout.study.keys.cluster_column
        table, wanted = (
            table.without(layout.missing_codes_of(table.types)),
            readings(layout, for_scoring),
        )
        size = max(1_000, PIECE_CELLS // (len(layout.study.features) + len(wanted) + 10))

        def cut(start: int) -> list[dict[str, Array]]:
            """Each block's piece of some rows, few enough to be put in order within the cache."""
            part, own = LocalTable(table.rows.slice(start, size)), ids[start : start + size]
            key = group = xxhash64([own], len(own))
            if cluster and cluster in part.types:
                text, zeros = part.text(cluster), pa.array(np.zeros(len(own), np.int32))
                group = np.where(text.is_valid(), xxhash64([zeros, text], len(own)), key)
            columns = {name: getattr(part, how)(column) for name, (how, column) in wanted.items()}
            columns |= {"id": own, "key": pa.array(key), "group": pa.array(group)}
            block = group % layout.n_blocks
            order = np.flatnonzero(own.is_valid())
            order = order[np.argsort(block[order], kind="stable")]
            arrays = {n: np.take(a, order, axis=-1) for n, a in encode(columns, layout).items()}
            edges = np.searchsorted(block[order], np.arange(layout.n_blocks + 1))
            return [{n: a[..., i:j] for n, a in arrays.items()} for i, j in pairwise(edges)]

        with threads(count_threads()) as each:
            pieces = list(each(cut, range(0, max(table.count(), 1), size)))
            joined = each(lambda parts: assembled(parts, layout), zip(*pieces, strict=True))
            blocks = [Block(number, arrays) for number, arrays in enumerate(joined)]
        return LocalBlocks([block for block in blocks if len(block.key)] or blocks[:1])
