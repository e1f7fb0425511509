"""How the columns of a table become the arrays of a block."""

from collections.abc import Container
from itertools import accumulate
from typing import Any

from liftmart.arrays import Stored
from liftmart.passes.block import LEAD_DAYS, days_per_step
from liftmart.passes.study import SourceColumn, Study

OTHER, MISSING = "(other)", "(missing)"
BLOCK_CELLS = 4_000_000
MAX_BLOCK_ROWS = 50_000


class NumberColumn(Stored):
    name: str
    anchor: float = 0.0  # subtracted first, so that float32 keeps a small spread far from zero
    is_text: bool = False  # digits or dates that are stored as text
    is_long: bool = False  # whole, with more digits than float32 holds
    is_constant: bool = False
    is_time: bool = False
    is_flag: bool = False  # true or false


class TextColumn(Stored):
    name: str
    levels: list[str]  # the commonest values; OTHER, if present, is last
    rare: list[str] = []  # people's names, and levels with too few customers to be named

    @property
    def feature_names(self) -> list[str]:
        unnamed = {level: f"(rare value {i})" for i, level in enumerate(self.rare, start=1)}
        return [f"{self.name}={unnamed.get(level, level)}" for level in self.levels]


def source_columns(numbers: list[NumberColumn], texts: list[TextColumn]) -> list[SourceColumn]:
    widths = {n.name: 1 for n in numbers} | {t.name: len(t.levels) for t in texts}
    return list(
        map(
            SourceColumn,
            widths,
            accumulate(widths.values(), initial=0),
            widths.values(),
            strict=False,
        )
    )


class SegmentColumn(Stored):
    name: str
    edges: list[float] | None = None  # numbers are cut here; text matches the segment's levels


class Treatment(Stored):
    column: str
    codes: dict[str, int] | None = None  # value to code, 0 for control; None for a 0/1 column
    rivals: list[int] = []  # the treatments whose takers are not this one's controls
    is_everyone: bool = False  # every row is a taker: they differ in how much, or from when


class Panel(Stored):
    """A table with a row for each unit and period, which becomes one for each unit."""

    periods: list[float]  # in order, as the time column reads
    labels: list[str]
    # Where the periods end, as first_treated_column reads. A date is in the first that is past it.
    ends: list[float]
    unit: str = "period"  # or day, week and so on, where they are dates
    days: list[str] | None = None  # the labels as dates


class Layout(Stored):
    """Features are in this order: numbers, text levels, sparse keys, window counts."""

    study: Study
    id_column: str | None
    numbers: list[NumberColumn]
    texts: list[TextColumn]
    sparse: list[str] = []  # keys of an event study's map of features
    window: list[str] = []
    segments: list[SegmentColumn] = []
    treatments: list[Treatment] = []  # empty for an event study, whose cohort lists its takers
    arms: list[tuple[int, int]]  # by comparison: treatment and code, or action number and 1
    n_source_rows: int = 0  # of a table spec's table
    duplicate_ids: int = 0
    missing_values: dict[str, int] = {}  # in a table's id, treatment and outcome columns
    missing_codes: dict[str, list[float | str]] = {}  # by column, the values that mean missing
    unused: list[str] = []  # text columns with a value of its own in nearly every row, or just one
    window_days: int = 0  # of the action window, where the blocks hold activity in it
    measures: list[str] = []  # that an event study's outcomes add up
    coded: dict[str, dict[str, float]] = {}  # by column of text, the number that each value means
    mean_weight: float = 1.0
    panel: Panel | None = None

    def for_others(self, n_rows: int, is_list: bool) -> Layout:
        """By which customers that the study never saw are packed for its models."""
        # The repeats follow from the size of the study, so they are pinned before that changes.
        keys = self.study.keys
        folds = keys.cross_fitting.model_copy(update={"repeats": self.study.repeats})
        keys = keys.model_copy(update={"cross_fitting": folds})
        plain = self.model_copy(update={"segments": []})
        return plain.with_study(keys=keys, n_rows=n_rows, segments=[], is_list=is_list)

    def with_study(self, **changes: Any) -> Layout:
        return self.model_copy(update={"study": self.study.model_copy(update=changes)})

    def missing_codes_of(self, table: Container[str]) -> dict[str, list[float | str]]:
        """Those of the columns that a table has: one to be scored lacks the outcomes."""
        return {name: codes for name, codes in self.missing_codes.items() if name in table}

    @property
    def key_counts(self) -> dict[str, Any]:
        """What the data checks read of the table."""
        return {
            "n_source_rows": self.n_source_rows
            or self.study.n_rows + self.missing_values.get(self.id_column or "", 0),
            "id_column": self.id_column,
            "duplicate_ids": self.duplicate_ids,
            "missing_values": self.missing_values,
        }

    @property
    def days_per_step(self) -> int:
        return days_per_step(self.window_days) or 1

    @property
    def activity_steps(self) -> int:
        return self.window_days and LEAD_DAYS + -(-self.window_days // self.days_per_step)

    @property
    def feature_columns(self) -> list[str]:
        return [number.name for number in self.numbers] + [text.name for text in self.texts]

    @property
    def columns(self) -> list[SourceColumn]:
        return source_columns(self.numbers, self.texts)

    @property
    def adjusted_for(self) -> list[str]:
        """The feature columns that can tell one customer from another."""
        constant = {number.name for number in self.numbers if number.is_constant}
        return [name for name in self.feature_columns if name not in constant]

    @property
    def has_bystanders(self) -> bool:
        """Whether some rows of a table are in neither arm of a comparison."""
        has_more_arms = any(code > 1 for _, code in self.arms) or any(
            t.rivals for t in self.treatments
        )
        return bool(self.treatments) and (has_more_arms or any(self.missing_values.values()))

    @property
    def n_blocks(self) -> int:
        width = len(self.study.features) + len(self.study.comparisons) + 2 * self.activity_steps + 1
        width += 2 * len(self.study.outcomes) * bool(self.measures)
        # In a pooled study each comparison has only some of a block's rows.
        cells = BLOCK_CELLS * (3 if self.study.is_pooled else 1)
        if self.panel:
            return max(2, -(-self.study.n_rows * self.study.n_periods * (width + 8) // (2 * cells)))
        rows = min(MAX_BLOCK_ROWS, max(2_000, cells // width))
        return max(2, -(-self.study.n_rows // rows))
