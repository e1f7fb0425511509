"""Looks at the features before packing. Every answer ignores the order of rows."""

import math
import re
from collections import defaultdict
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import numpy as np
from pyspark.sql import Column, Window
from pyspark.sql import functions as F

from liftmart.errors import SpecError
from liftmart.learning.codes import MIN_VALUES
from liftmart.limits import MAX_CLUSTER_ROWS, MAX_FEATURES, MIN_DESCRIBED_CUSTOMERS
from liftmart.packing.columns import Table
from liftmart.packing.layout import MISSING, OTHER, NumberColumn, TextColumn
from liftmart.passes.study import Code, SourceColumn
from liftmart.text import ID_NAME, loosely, plain_name, quoted

MAX_LEVELS = 300
LEVELS_IN_ALL = 1_500
MIN_LEVEL_ROWS = 5
MOSTLY_POOLED = 0.2
NEARLY_UNIQUE = 0.95
FLOAT32_WHOLE = 2**24
MAX_LONG_CODES = 20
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
NUMBER_OR_DATE = re.compile(
    r"[-+]?[0-9]+([.][0-9]+)?([eE][-+]?[0-9]+)?|[0-9]{4}-[0-9]{2}-[0-9]{2}.*"
)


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


def _number_columns(table: Table, names: list[str]) -> list[NumberColumn]:
    """Any few rows show which columns might sit far from zero; only those are read in full."""
    if not names:
        return []
    plain = [name for name in names if not (table.is_time(name) or table.is_text(name))]
    # Rows and plain names, since thousands of expressions take seconds to build and compile.
    head = table.frame.select([quoted(name) for name in plain]).take(HEAD_ROWS)
    suspects, long = sorted(set(names) - set(plain)), set()
    for name, seen in zip(
        plain, np.array(head, float).reshape(len(head), len(plain)).T, strict=True
    ):
        seen = seen[np.isfinite(seen)]
        if not len(seen) or abs(seen.min()) >= FAR_FROM_ZERO / 2 * np.ptp(seen):
            suspects.append(name)
        if len(seen) and np.abs(seen).max() > FLOAT32_WHOLE and not (seen % 1).any():
            long.add(name)
    measures = [measure(table.finite(n)) for n in suspects for measure in (F.min, F.max, F.count)]
    *found, n_rows = aggregate(table, [*measures, F.count("*")]) if suspects else [0]
    anchors, constant = {}, set()
    for name, low, high, count in zip(suspects, found[::3], found[1::3], found[2::3], strict=True):
        if count and abs(low) > FAR_FROM_ZERO * (high - low):
            anchors[name] = low
        if low == high and count in (0, n_rows):
            constant.add(name)
    return [
        NumberColumn(
            name=name,
            anchor=anchors.get(name, 0.0),
            is_text=table.is_text(name),
            is_long=name in long,
            is_constant=name in constant,
        )
        for name in names
    ]


@dataclass(frozen=True)
class Features:
    """What a table's feature columns become."""

    numbers: list[NumberColumn]
    texts: list[TextColumn]
    many_valued: list[str]  # the texts that may be codes
    unused: list[str]

    @property
    def names(self) -> list[str]:
        return [n.name for n in self.numbers] + [n for t in self.texts for n in t.feature_names]

    @property
    def columns(self) -> list[SourceColumn]:
        widths = {n.name: 1 for n in self.numbers} | {t.name: len(t.levels) for t in self.texts}
        firsts = accumulate(widths.values(), initial=0)
        return list(map(SourceColumn, widths, firsts, widths.values()))

    def codes(self, is_auto: bool) -> list[Code]:
        """With a named learner, only the columns that could not be used whole in any other way."""
        numbers = [n.name for n in self.numbers if n.is_text or (n.is_long and is_auto)]
        texts = [
            t.name
            for t in self.texts
            if t.name in self.many_valued and (is_auto or OTHER in t.levels)
        ]
        return [
            Code(name, first, width, is_number=name in numbers)
            for name, first, width, _ in self.columns
            if name in (*texts, *numbers[:MAX_LONG_CODES])
        ]


def survey_features(table: Table, names: list[str], n_rows: int) -> Features:
    """Text gets a feature for each common value, unless it holds numbers or dates."""
    numbers = [name for name in names if table.is_number(name)]
    worded = [name for name in names if table.is_text(name)]
    limit = int(np.clip(LEVELS_IN_ALL // max(len(worded), 1), 10, MAX_LEVELS))
    texts, many_valued, unused = [], [], []
    for name, counts in value_counts(table, worded, limit).items():
        label = name.rpartition(":")[2]
        common = {v: n for v, n in counts.commonest if n >= MIN_LEVEL_ROWS and v != OTHER}
        pooled, is_personal = n_rows - sum(common.values()), counts.name_people(label)
        known = n_rows - dict(counts.commonest).get(MISSING, 0)
        is_unfit = pooled > MOSTLY_POOLED * known
        if (
            is_unfit
            and counts.mostly(NUMBER_OR_DATE)
            and not (is_personal or ID_NAME.fullmatch(label))
        ):
            numbers.append(name)
            continue
        if is_unfit and counts.mostly(AMOUNT):
            raise SpecError(
                f"the feature {plain_name(name)!r} holds amounts as text, which can't be adjusted"
                " for. Cast it to a number."
            )
        levels = [*common, *([OTHER] if pooled else [])]
        # A name or an id says nothing about anyone else.
        if MIN_VALUES <= counts.distinct <= NEARLY_UNIQUE * known:
            many_valued.append(name)
        elif len(levels) < 2:
            unused.append(name)
            continue
        rare = [v for v, n in common.items() if is_personal or n < MIN_DESCRIBED_CUSTOMERS]
        texts.append(TextColumn(name=name, levels=levels, rare=rare))
    return Features(_number_columns(table, numbers), texts, many_valued, unused)
