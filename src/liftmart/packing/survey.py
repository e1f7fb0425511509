"""Looks at the features before packing. Every answer ignores the order of rows."""

import math
import re
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
from pyspark.sql import Column, Window
from pyspark.sql import functions as F

from liftmart.errors import SpecError
from liftmart.limits import MAX_CLUSTER_ROWS, MAX_FEATURES, MIN_DESCRIBED_CUSTOMERS
from liftmart.packing.columns import Table
from liftmart.packing.layout import MISSING, OTHER, NumberColumn, TextColumn
from liftmart.text import ID_NAME, loosely, quoted

MAX_LEVELS = 300
LEVELS_IN_ALL = 1_500
MIN_LEVEL_ROWS = 5
POOLED_CAUTION = 0.2
FAR_FROM_ZERO = 1_000  # in ranges
AGGREGATES_AT_ONCE = 32
MAX_QUERIES = 32
HEAD_ROWS = 200
AMOUNT = re.compile(
    r"-?[$€£¥]?(\d{1,3}(,\d{3})+(\.\d+)?|\d{1,3}(\.\d{3})+,\d+|\d+[.,]\d+)|-?[$€£¥]\d+"
)
EMAIL = re.compile(r"\S+@\S+\.\S+")
# Common first names and surnames repeat, so only the column's name gives them away.
PERSONAL = re.compile(
    "(f|l|.*(first|last|middle|given|family|full|sur|fore|nick|display|user|cust|customer|client"
    "|contact|member|buyer|holder|billing))?name|.*(e?mail(address)?|street|phone(number)?"
    "|address(line)?[12]?)"
)
COUNT_OR_DATE = re.compile(r"-?[1-9][0-9]{0,8}|[0-9]{4}-[0-9]{2}-[0-9]{2}.*")


@dataclass(frozen=True)
class ValueCounts:
    commonest: list[tuple[str, int]]  # null is MISSING
    distinct: int

    def mostly(self, pattern: re.Pattern[str]) -> bool:
        matches = sum(bool(pattern.fullmatch(value)) for value, _ in self.commonest)
        return matches > len(self.commonest) / 2

    def name_people(self, column: str) -> bool:
        """A column such as `email` may also say only whether the customer takes e-mail."""
        return self.mostly(EMAIL) or (
            self.distinct > 3 and bool(PERSONAL.fullmatch(loosely(column)))
        )


def aggregate(table: Table, measures: list[Column]) -> list[Any]:
    """A few to a query: the code for hundreds at once is too long for the JVM to compile."""
    size = max(AGGREGATES_AT_ONCE, math.ceil(len(measures) / MAX_QUERIES))
    queries = [table.frame.select(measures[i : i + size]) for i in range(0, len(measures), size)]
    return [value for query in queries for value in query.collect()[0]]


def value_counts(table: Table, names: list[str], limit: int) -> dict[str, ValueCounts]:
    if not names:
        return {}
    values = F.array(*(F.coalesce(table.text(name), F.lit(MISSING)) for name in names))
    counts = table.frame.select(F.posexplode(values)).groupBy("pos", "col").count()
    ranked = counts.select(
        "*",
        F.row_number()
        .over(Window.partitionBy("pos").orderBy(F.desc("count"), "col"))
        .alias("rank"),
        F.count("*").over(Window.partitionBy("pos")).alias("distinct"),
    )
    commonest, distinct = defaultdict(list), {}
    for row in sorted(ranked.where(F.col("rank") <= limit).collect(), key=lambda row: row["rank"]):
        commonest[row["pos"]].append((row["col"], row["count"]))
        distinct[row["pos"]] = row["distinct"]
    return {name: ValueCounts(commonest[i], distinct.get(i, 0)) for i, name in enumerate(names)}


def check_feature_count(count: int) -> None:
    if count > MAX_FEATURES:
        raise SpecError(f"features: {count:,} features are past the limit of {MAX_FEATURES:,}.")


def check_cluster_sizes(table: Table, name: str, n_rows: int) -> None:
    if n_rows <= MAX_CLUSTER_ROWS:
        return
    sizes = table.frame.groupBy(table.text(name).alias("cluster")).count().dropna()
    if sizes.where(F.col("count") > MAX_CLUSTER_ROWS).take(1):
        raise SpecError(
            f"cluster_column: a cluster is past the limit of {MAX_CLUSTER_ROWS:,} rows."
        )


def number_columns(table: Table, names: list[str]) -> list[NumberColumn]:
    """Any few rows show which columns might sit far from zero; only those are read in full."""
    if not names:
        return []
    plain = [name for name in names if not table.is_time(name)]
    # Rows and plain names, since thousands of expressions take seconds to build and compile.
    head = table.frame.select([quoted(name) for name in plain]).take(HEAD_ROWS)
    suspects = [name for name in names if table.is_time(name)]
    for name, seen in zip(
        plain, np.array(head, float).reshape(len(head), len(plain)).T, strict=True
    ):
        seen = seen[np.isfinite(seen)]
        if not len(seen) or abs(seen.min()) > FAR_FROM_ZERO / 2 * np.ptp(seen):
            suspects.append(name)
    ends = aggregate(table, [end(table.finite(n)) for n in suspects for end in (F.min, F.max)])
    anchors = {
        name: low
        for name, low, high in zip(suspects, ends[::2], ends[1::2], strict=True)
        if low is not None and abs(low) > FAR_FROM_ZERO * (high - low)
    }
    return [NumberColumn(name=name, anchor=anchors.get(name, 0.0)) for name in names]


def text_columns(table: Table, names: list[str], n_rows: int) -> tuple[list[TextColumn], list[str]]:
    """The levels that get a column each, and doubts about columns with too many to adjust for."""
    limit = int(np.clip(LEVELS_IN_ALL // max(len(names), 1), 10, MAX_LEVELS))
    columns, doubts = [], []
    for name, counts in value_counts(table, names, limit).items():
        common = {v: n for v, n in counts.commonest if n >= MIN_LEVEL_ROWS and v != OTHER}
        pooled = n_rows - sum(common.values())
        is_personal = counts.name_people(name.rpartition(":")[2])
        rare = [v for v, n in common.items() if is_personal or n < MIN_DESCRIBED_CUSTOMERS]
        levels = [*common, *([OTHER] if pooled else [])]
        columns.append(TextColumn(name=name, levels=levels, rare=rare))
        if pooled > POOLED_CAUTION * n_rows and counts.mostly(AMOUNT):
            raise SpecError(
                f"the feature {name!r} holds amounts as text, which can't be adjusted for. Cast it"
                " to a number."
            )
        # A name or an id says nothing about anyone else.
        is_label = counts.distinct > 0.95 * n_rows and (
            ID_NAME.fullmatch(name.rpartition(":")[2]) or not counts.mostly(COUNT_OR_DATE)
        )
        if pooled > POOLED_CAUTION * n_rows and not is_label:
            doubts.append(
                f"The feature {name!r} has {counts.distinct:,} values, too many to adjust for:"
                f" {pooled / n_rows:.0%} of rows were pooled as {OTHER}. Group its values, cast it"
                " if it holds numbers or dates, or make it the cluster_column."
            )
    return columns, doubts


def feature_names(numbers: list[NumberColumn], texts: list[TextColumn]) -> list[str]:
    return [number.name for number in numbers] + [n for text in texts for n in text.feature_names]
