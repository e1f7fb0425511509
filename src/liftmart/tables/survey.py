"""Looks at the features before packing. Every answer ignores the order of rows."""

import re
from dataclasses import dataclass

import numpy as np

from liftmart.errors import SpecError
from liftmart.learning.codes import MIN_VALUES
from liftmart.limits import MAX_CLUSTER_ROWS, MAX_FEATURES, MIN_DESCRIBED_CUSTOMERS
from liftmart.passes.study import Code, SourceColumn
from liftmart.tables.layout import MISSING, OTHER, NumberColumn, TextColumn, source_columns
from liftmart.tables.table import Table
from liftmart.text import ID_NAME, plain_name

MAX_LEVELS = 300
LEVELS_IN_ALL = 1_500
MIN_LEVEL_ROWS = 5
MOSTLY_POOLED = 0.2
NEARLY_UNIQUE = 0.95
FLOAT32_WHOLE = 2**24
MAX_LONG_CODES = 20
FAR_FROM_ZERO = 1_000  # in ranges
HEAD_ROWS = 200
AMOUNT = re.compile(
    r"-?[$€£¥]?(\d{1,3}(,\d{3})+(\.\d+)?|\d{1,3}(\.\d{3})+,\d+|\d+[.,]\d+)|-?[$€£¥]\d+"
)
NUMBER_OR_DATE = re.compile(
    r"[-+]?[0-9]+([.][0-9]+)?([eE][-+]?[0-9]+)?|[0-9]{4}-[0-9]{2}-[0-9]{2}.*"
)


def check_feature_count(count: int) -> None:
    if count > MAX_FEATURES:
        raise SpecError(f"features: {count:,} features are past the limit of {MAX_FEATURES:,}.")


def check_cluster_sizes(table: Table, name: str, n_rows: int) -> None:
    if n_rows > MAX_CLUSTER_ROWS and table.largest_group(name) > MAX_CLUSTER_ROWS:
        raise SpecError(
            f"cluster_column: a cluster is past the limit of {MAX_CLUSTER_ROWS:,} rows."
        )


def _number_columns(table: Table, names: list[str]) -> list[NumberColumn]:
    """Any few rows show which columns might sit far from zero; only those are read in full."""
    if not names:
        return []
    plain = [name for name in names if not (table.is_time(name) or table.is_text(name))]
    suspects, long = sorted(set(names) - set(plain)), set()
    for name, seen in zip(plain, table.head(plain, HEAD_ROWS), strict=True):
        seen = seen[np.isfinite(seen)]
        if not len(seen) or abs(seen.min()) >= FAR_FROM_ZERO / 2 * np.ptp(seen):
            suspects.append(name)
        if len(seen) and np.abs(seen).max() > FLOAT32_WHOLE and not (seen % 1).any():
            long.add(name)
    n_rows, ranges = table.ranges(suspects) if suspects else (0, [])
    anchors, constant = {}, set()
    for name, (low, high, count) in zip(suspects, ranges, strict=True):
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
            is_time=table.is_time(name),
            is_flag=table.type_name(name).startswith("bool"),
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
        return source_columns(self.numbers, self.texts)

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
    for name, counts in table.value_counts(worded, limit).items():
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
