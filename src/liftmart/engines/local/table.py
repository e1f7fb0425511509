"""Columns in memory as a table. Each reading gives what the Spark table's of that name does."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from liftmart.arrays import Array
from liftmart.engines.local import casts
from liftmart.engines.local.blocks import count_threads, threads
from liftmart.engines.local.hashing import CHUNK_ROWS, xxhash64
from liftmart.tables.layout import MISSING
from liftmart.tables.table import (
    FLOAT32_MAX,
    QUARTILE_ROWS,
    QUARTILES,
    Kind,
    MissingCodes,
    Range,
    Table,
    Tally,
)
from liftmart.tables.values import TRUTH, ValueCounts

KINDS: dict[Kind, tuple[str, ...]] = {
    "whole": ("int", "uint", "bool"),
    "fraction": ("float", "halffloat", "double", "decimal", "null"),
    "time": ("date", "timestamp"),
    "text": ("string", "large_string"),
    "other": ("",),
}


def _plain_type(kind: pa.DataType) -> pa.DataType:
    """The nearest that Spark has."""
    if pa.types.is_dictionary(kind):
        return _plain_type(kind.value_type)
    if pa.types.is_timestamp(kind):
        return pa.timestamp("us", kind.tz)
    if pa.types.is_string(kind) or pa.types.is_string_view(kind):
        return casts.TEXT
    if pa.types.is_unsigned_integer(kind):
        return pa.decimal128(20, 0) if kind == pa.uint64() else pa.int64()
    return {pa.float16(): pa.float32(), pa.date64(): pa.date32()}.get(kind, kind)


@dataclass(frozen=True)
class LocalTable(Table):
    rows: pa.Table

    @property
    def names(self) -> list[str]:
        return list(self.rows.column_names)

    @cached_property
    def types(self) -> Mapping[str, pa.DataType]:
        return {field.name: _plain_type(field.type) for field in self.rows.schema}

    def kind(self, name: str) -> Kind:
        return next(
            kind for kind, starts in KINDS.items() if self.type_name(name).startswith(starts)
        )

    def type_name(self, name: str) -> str:
        return str(self.types[name])

    def column(self, name: str) -> pa.Array:
        """With NaN as null."""
        stored = self.rows[name]
        values = stored.chunk(0) if stored.num_chunks == 1 else stored
        if pa.types.is_dictionary(values.type):  # Arrow can't decode one of string views
            plain = pa.dictionary(values.type.index_type, self.types[name])
            values = values.cast(plain)
        values = values.cast(self.types[name], safe=False)
        values = values if isinstance(values, pa.Array) else values.combine_chunks()
        if pa.types.is_floating(values.type) and pc.any(is_nan := pc.is_nan(values)).as_py():
            return pc.if_else(is_nan, None, values)
        return values

    def number(self, name: str) -> pa.Array:
        values = self.column(name)
        if self.is_text(name):
            text = self.text(name)
            return pc.coalesce(casts.text_as_number(text), casts.text_as_days(text))
        if pa.types.is_timestamp(values.type):
            return pc.divide(values.view(pa.int64()).cast(pa.float64(), safe=False), 86_400e6)
        if pa.types.is_decimal(values.type):  # the direct cast can miss the nearest double
            values = values.cast(casts.TEXT)
        values = values.view(pa.int32()) if self.is_time(name) else values
        return values.cast(pa.float64(), safe=False)

    def finite(self, name: str) -> pa.Array:
        values = self.number(name)
        if self.is_whole(name):
            return values
        return pc.if_else(pc.less(pc.abs(values), FLOAT32_MAX), values, None)

    def outcome(self, name: str) -> pa.Array:
        if not self.is_text(name):
            return self.finite(name)
        found = pc.index_in(pc.utf8_lower(self.text(name)), pa.array(list(TRUTH), casts.TEXT))
        return pa.array(list(TRUTH.values()), pa.float64()).take(found)

    def text(self, name: str) -> pa.Array:
        text = casts.as_text(self.column(name))
        if not self.is_text(name):
            return text
        text = pc.utf8_trim(text, " ")
        return pc.if_else(pc.equal(text, ""), None, text)

    def text_hash(self, name: str) -> pa.Array:
        return pa.array(xxhash64([self.text(name)], self.count()))

    def own_text(self, name: str) -> pa.Array:
        if self.kind(name) == "fraction":
            return casts.whole_as_text(self.column(name))
        return self.text(name)

    def content_hash(self) -> Array:
        def of_part(start: int) -> Array:
            part = LocalTable(self.rows.slice(start, CHUNK_ROWS))
            columns = map(part.column, sorted(self.types))
            return xxhash64((one for c in columns for one in (c, c.is_null())), part.count())

        with threads(count_threads()) as each:
            return np.concatenate(list(each(of_part, range(0, max(self.count(), 1), CHUNK_ROWS))))

    def without(self, codes: MissingCodes) -> LocalTable:
        rows = self.rows
        for name, values in codes.items():
            numbers = pa.array([v for v in values if not isinstance(v, str)], pa.float64())
            is_code = pc.is_in(self.number(name), numbers)
            if words := [value for value in values if isinstance(value, str)]:
                is_code = pc.or_(
                    is_code, pc.is_in(self.own_text(name), pa.array(words, casts.TEXT))
                )
            kept = pc.if_else(is_code, None, self.column(name))
            rows = rows.set_column(self.names.index(name), name, kept)
        return LocalTable(rows)

    def having(self, name: str) -> LocalTable:
        columns = pa.table({other: self.column(other) for other in self.types})
        return LocalTable(columns.filter(self.text(name).is_valid()))

    def count(self) -> int:
        return int(self.rows.num_rows)

    def head(self, names: list[str], rows: int) -> Array:
        first = LocalTable(self.rows.slice(0, rows))
        return np.array([first.number(name).to_numpy(zero_copy_only=False) for name in names])

    def ranges(self, names: list[str]) -> tuple[int, list[Range]]:
        return self.count(), [
            Range(pc.min(values).as_py(), pc.max(values).as_py(), pc.count(values).as_py())
            for values in map(self.finite, names)
        ]

    def tally(self, treatments: list[str], outcomes: list[str]) -> Tally:
        known, binary = {}, []
        for name in treatments:
            values = self.finite(name) if self.is_number(name) else self.text(name)
            known[name] = len(values) - values.null_count
            if self.is_number(name):
                flags = values.to_numpy(zero_copy_only=False)
                binary += [name] * bool(((flags == 0) | (flags == 1)).sum() == known[name])
        known |= {name: pc.count(self.outcome(name)).as_py() for name in outcomes}
        return Tally(self.count(), known, binary)

    def count_ids(self, name: str) -> tuple[int, int]:
        ids = self.text(name) if self.kind(name) in ("text", "other") else self.column(name)
        known = len(ids) - ids.null_count
        return known, pc.count_distinct(ids).as_py() if known else 0

    def count_distinct(self, names: list[str]) -> int:
        keys = {
            f"key{i}": self.text(name) if self.is_text(name) else self.column(name)
            for i, name in enumerate(names)
        }
        return len(pa.table(keys).group_by(list(keys)).aggregate([]))

    def mean(self, name: str) -> float:
        return float(pc.mean(self.finite(name)).as_py())

    def value_counts(self, names: list[str], limit: int) -> dict[str, ValueCounts]:
        def count(name: str) -> ValueCounts:
            counts = pa.Table.from_struct_array(self.text(name).fill_null(MISSING).value_counts())
            ranked = counts.sort_by([("counts", "descending"), ("values", "ascending")])[:limit]
            return ValueCounts(list(zip(*ranked.to_pydict().values(), strict=True)), len(counts))

        return {name: count(name) for name in names}

    def combinations(self, lengths: Mapping[str, int | None], limit: int) -> list[tuple[Any, ...]]:
        texts = [pc.utf8_slice_codeunits(self.text(n), 0, k) for n, k in lengths.items()]
        keys = {f"key{i}": text.fill_null(MISSING) for i, text in enumerate(texts)}
        counts = pa.table(keys).group_by(list(keys)).aggregate([([], "count_all")])
        first = counts.sort_by([(name, "ascending") for name in keys])[:limit]
        return list(zip(*first.to_pydict().values(), strict=True))

    def largest_group(self, name: str) -> int:
        return int(pc.max(self.text(name).drop_null().value_counts().field("counts")).as_py() or 0)

    def quartiles(self, name: str, n_rows: int) -> list[float]:
        values = self.finite(name)
        if step := n_rows // QUARTILE_ROWS:
            values = values.filter(self.content_hash() % (1 + step) == 0)
        ordered = np.sort(values.drop_null().to_numpy())
        if not len(ordered):
            return []
        # In Spark's order of operations: an edge that is off by a last digit would split ties.
        place = (len(ordered) - 1) * np.array(QUARTILES)
        below, above = np.floor(place), np.ceil(place)
        low, high = ordered[below.astype(int)], ordered[above.astype(int)]
        return list(
            np.where(low == high, low, (above - place) * low + (place - below) * high).tolist()
        )
