"""A Spark DataFrame as a table, with expressions for columns of any name and type."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F
from pyspark.sql import types as T

from liftmart.arrays import Array
from liftmart.engines.spark.versions import try_cast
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
from liftmart.text import quoted

AGGREGATES_AT_ONCE = 32
MAX_QUERIES = 32
MANY_FLAGS = 16
KINDS: dict[Kind, Any] = {
    "whole": T.IntegralType | T.BooleanType,
    "fraction": T.NumericType | T.NullType,
    "time": T.DateType | T.TimestampType | T.TimestampNTZType,
    "text": T.StringType | T.VarcharType | T.CharType,
    "other": T.DataType,
}


def column(name: str) -> Column:
    return F.col(quoted(name))


@dataclass(frozen=True)
class SparkTable(Table):
    frame: DataFrame

    @property
    def names(self) -> list[str]:
        return self.frame.columns

    @cached_property
    def types(self) -> dict[str, T.DataType]:
        return {field.name: field.dataType for field in self.frame.schema.fields}

    def kind(self, name: str) -> Kind:
        return next(kind for kind, types in KINDS.items() if isinstance(self.types[name], types))

    def type_name(self, name: str) -> str:
        return self.types[name].simpleString()

    def days(self, name: str) -> Column:
        """Days since 1970 of a date or time, or of text that is one, whatever the time zone."""
        value, kind = column(name), self.types[name]
        if isinstance(kind, T.DateType):
            return F.unix_date(value).cast("double")
        if isinstance(kind, T.TimestampType):
            return F.unix_micros(value) / 86_400e6
        if self.is_text(name):
            value = F.when(value.like("%-%-%"), try_cast(column(name), "timestamp_ntz"))
        return F.unix_date(value.cast("date")) + F.hour(value) / 24 + F.minute(value) / 1440

    def number(self, name: str) -> Column:
        """A double; for a date or time, its days."""
        if self.is_time(name):
            return self.days(name)
        value = try_cast(column(name), "double")
        return F.coalesce(value, self.days(name)) if self.is_text(name) else value

    def finite(self, name: str) -> Column:
        """The number, or null where it is NaN or infinite."""
        value = self.number(name)
        return value if self.is_whole(name) else F.when(F.abs(value) < FLOAT32_MAX, value)

    def outcome(self, name: str) -> Column:
        """A number, or text such as Yes and No as 1 and 0."""
        if not self.is_text(name):
            return self.finite(name)
        pairs = (F.lit(part) for word, code in TRUTH.items() for part in (word, float(code)))
        return F.try_element_at(F.create_map(*pairs), F.lower(self.text(name)))

    def text(self, name: str) -> Column:
        """The value as text, with a blank or NaN as null."""
        value = column(name)
        if isinstance(self.types[name], T.FloatType | T.DoubleType):
            value = F.when(~F.isnan(value), value)
        return F.nullif(F.trim(value.cast("string")), F.lit(""))

    def text_hash(self, name: str) -> Column:
        return F.xxhash64(self.text(name))

    def own_text(self, name: str) -> Column:
        """Text as it is, and a whole number that went through pandas as 17850, not 17850.0."""
        if not isinstance(self.types[name], T.FractionalType):
            return self.text(name)
        whole = try_cast(column(name), "decimal(38,0)").cast("string")
        return F.when(column(name) % 1 == 0, whole).otherwise(self.text(name))

    def id_text(self, name: str) -> Column:
        """As the staging models spell a customer_id."""
        return F.regexp_replace(self.own_text(name), "^([0-9]+)[.]0+$", "$1")

    def without(self, codes: MissingCodes) -> SparkTable:
        frame = self.frame
        for name, values in codes.items():
            numbers = [value for value in values if not isinstance(value, str)]
            words = [value for value in values if isinstance(value, str)]
            is_code = self.number(name).isin(numbers) | self.own_text(name).isin(words)
            frame = frame.withColumn(name, F.when(is_code, None).otherwise(column(name)))
        return SparkTable(frame) if codes else self

    def content_hash(self) -> Column:
        """A hash of the whole row. Hashing skips nulls, so each column also says if it is one."""
        parts = []
        for name, kind in sorted(self.types.items()):
            value = column(name)
            parts += [F.to_json(value) if "map<" in kind.simpleString() else value, value.isNull()]
        return F.xxhash64(*parts)

    def aggregate(self, measures: list[Column]) -> list[Any]:
        """A few to a query: the code for hundreds at once is too long for the JVM to compile."""
        size = max(AGGREGATES_AT_ONCE, math.ceil(len(measures) / MAX_QUERIES))
        queries = [self.frame.select(measures[i : i + size]) for i in range(0, len(measures), size)]
        return [value for query in queries for value in query.collect()[0]]

    def having(self, name: str) -> SparkTable:
        return SparkTable(self.frame.where(self.text(name).isNotNull()))

    def count(self) -> int:
        return self.frame.count()

    def head(self, names: list[str], rows: int) -> Array:
        # Rows and plain names, since thousands of expressions take seconds to build and compile.
        found = self.frame.select([quoted(name) for name in names]).take(rows)
        return np.array(found, float).reshape(len(found), len(names)).T

    def ranges(self, names: list[str]) -> tuple[int, list[Range]]:
        measures = [measure(self.finite(n)) for n in names for measure in (F.min, F.max, F.count)]
        *found, n_rows = self.aggregate([*measures, F.count("*")])
        return n_rows, list(map(Range, found[::3], found[1::3], found[2::3], strict=True))

    def tally(self, treatments: list[str], outcomes: list[str]) -> Tally:
        flags = self._clean_flags([name for name in treatments if self.is_whole(name)])
        treatments = [name for name in treatments if name not in flags]
        numeric = [name for name in treatments if self.is_number(name)]
        present = {
            name: self.finite(name) if name in numeric else self.text(name) for name in treatments
        } | {name: self.outcome(name) for name in outcomes}
        odd = [F.count_if(~present[name].isin(0.0, 1.0)) for name in numeric]
        rows, *counts = self.aggregate([F.count("*"), *map(F.count, present.values()), *odd])
        binary = [name for name, n in zip(numeric, counts[len(present) :], strict=True) if not n]
        return Tally(rows, dict(zip(present, counts, strict=False)), flags + binary)

    def _clean_flags(self, names: list[str]) -> list[str]:
        """All of them if each is 0 or 1 in every row, which is far cheaper than counting each."""
        if len(names) < MANY_FLAGS or any("${" in name for name in names):  # SQL would fill it in
            return []
        faults = [f"coalesce(shiftright(bigint({quoted(name)}), 1), 1) != 0" for name in names]
        # In groups, since the JVM is slow to compile one long method.
        groups = [
            " or ".join(faults[i : i + MANY_FLAGS]) for i in range(0, len(faults), MANY_FLAGS)
        ]
        found = self.frame.selectExpr(*(f"bool_or({group})" for group in groups)).collect()[0]
        return [] if any(found) else names

    def count_ids(self, name: str) -> tuple[int, int]:
        unit = column(name) if self.is_whole(name) else self.text(name)
        known, distinct = self.aggregate([F.count(unit), F.count_distinct(unit)])
        return known, distinct

    def count_distinct(self, names: list[str]) -> int:
        keys = [self.text(name) if self.is_text(name) else column(name) for name in names]
        return (
            self.frame.select([k.alias(f"key{i}") for i, k in enumerate(keys)]).distinct().count()
        )

    def mean(self, name: str) -> float:
        return float(self.aggregate([F.avg(self.finite(name))])[0])

    def value_counts(self, names: list[str], limit: int) -> dict[str, ValueCounts]:
        if not names:
            return {}
        values = F.array(*(F.coalesce(self.text(name), F.lit(MISSING)) for name in names))
        counts = self.frame.select(F.posexplode(values)).groupBy("pos", "col").count()
        of_column = Window.partitionBy("pos")
        ranked = counts.select(
            "*",
            F.row_number().over(of_column.orderBy(F.desc("count"), "col")).alias("rank"),
            F.count("*").over(of_column).alias("distinct"),
        )
        commonest, distinct = defaultdict(list), {}
        for row in sorted(ranked.where(F.col("rank") <= limit).collect(), key=lambda r: r["rank"]):
            commonest[row["pos"]].append((row["col"], row["count"]))
            distinct[row["pos"]] = row["distinct"]
        return {name: ValueCounts(commonest[i], distinct.get(i, 0)) for i, name in enumerate(names)}

    def combinations(self, lengths: Mapping[str, int | None], limit: int) -> list[tuple[Any, ...]]:
        texts = [self.text(n).substr(1, k) if k else self.text(n) for n, k in lengths.items()]
        keys = {f"key{i}": F.coalesce(text, F.lit(MISSING)) for i, text in enumerate(texts)}
        counts = self.frame.groupBy([key.alias(name) for name, key in keys.items()]).count()
        return list(map(tuple, counts.orderBy(*keys).limit(limit).collect()))

    def largest_group(self, name: str) -> int:
        sizes = self.frame.groupBy(self.text(name).alias("value")).count().dropna()
        return int(sizes.select(F.max("count")).collect()[0][0] or 0)

    def quartiles(self, name: str, n_rows: int) -> list[float]:
        is_drawn = F.pmod(self.content_hash(), F.lit(1 + n_rows // QUARTILE_ROWS)) == 0
        quartiles = F.percentile(self.finite(name), F.array(*map(F.lit, QUARTILES)))
        return list(self.frame.where(is_drawn).select(quartiles).collect()[0][0] or [])
