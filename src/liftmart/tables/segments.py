"""The groups of customers by which effects are reported. None may single a person out."""

import re
from itertools import pairwise

import numpy as np

from liftmart.errors import SpecError
from liftmart.limits import MIN_DESCRIBED_CUSTOMERS
from liftmart.passes.study import Segment
from liftmart.tables.layout import MISSING, OTHER, SegmentColumn
from liftmart.tables.table import Table
from liftmart.tables.values import EMAIL, ValueCounts
from liftmart.text import ID_NAME, loosely

MAX_LEVELS = 20
FEW_NUMBERS = 12
SERIAL = re.compile(".*(number|num|no|code|key|phone|mobile|card|account|ssn|iban)")
LONG_NUMBER = re.compile(r"[0-9]{7,}(\.0+)?|[0-9]\.[0-9]+E([7-9]|1[0-9])")


def segment_columns(
    table: Table, names: list[str], n_rows: int, were_asked_for: bool
) -> list[tuple[SegmentColumn, Segment]]:
    """Text, and numbers with few values, split by value; other numbers by quartile."""
    segments = []
    for name, counts in table.value_counts(names, MAX_LEVELS).items():
        label = name.rpartition("attribute:")[2]
        if _is_near_unique(table, name, label, counts, n_rows):
            if were_asked_for:
                raise SpecError(
                    f"segments: {label!r} has {counts.distinct:,} values, nearly one for each"
                    " customer, so its segments would single people out. Group its values first."
                )
        elif were_asked_for or not counts.name_people(label):
            by_value = table.is_text(name) or counts.distinct <= FEW_NUMBERS
            segments.append(
                _by_value(name, counts) if by_value else _by_quartile(table, name, n_rows)
            )
    return segments


def _is_near_unique(table: Table, name: str, label: str, counts: ValueCounts, n_rows: int) -> bool:
    """An amount is too, but its quartiles are worth knowing and are nobody's mark."""
    known = n_rows - dict(counts.commonest).get(MISSING, 0)
    if counts.mostly(EMAIL):  # in a table of customers by months, each is in many rows
        return True
    if counts.distinct <= max(known / 2, FEW_NUMBERS):
        return False
    is_serial = ID_NAME.fullmatch(label) or SERIAL.fullmatch(loosely(label))
    return table.is_text(name) or bool(is_serial) or counts.mostly(LONG_NUMBER)


def _by_value(name: str, counts: ValueCounts) -> tuple[SegmentColumn, Segment]:
    levels = sorted(v for v, n in counts.commonest if v != OTHER and n >= MIN_DESCRIBED_CUSTOMERS)
    levels += [OTHER] if counts.distinct > len(levels) else []
    return SegmentColumn(name=name), Segment(name=name, levels=levels or [OTHER])


def _by_quartile(table: Table, name: str, n_rows: int) -> tuple[SegmentColumn, Segment]:
    edges = sorted(set(table.quartiles(name, n_rows) or [0.0]))
    shown = [str(np.datetime64(int(e), "D")) if table.is_time(name) else f"{e:,.8g}" for e in edges]
    between = [f"over {low} to {high}" for low, high in pairwise(shown)]
    levels = [f"up to {shown[0]}", *between, f"over {shown[-1]}", MISSING]
    return SegmentColumn(name=name, edges=edges), Segment(name=name, levels=levels)
