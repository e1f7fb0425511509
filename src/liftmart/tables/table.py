"""A table with one row per customer, as the questions that planning asks of it.

Each engine answers them for its own tables, and must give the same answers for the same rows.
Every answer but `head` ignores the order of rows.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, Self

from liftmart.arrays import Array
from liftmart.errors import SpecError, nearest
from liftmart.tables.values import ValueCounts
from liftmart.text import loosely

FLOAT32_MAX = 3e38
QUARTILES = (0.25, 0.5, 0.75)
QUARTILE_ROWS = 100_000

Kind = Literal["whole", "fraction", "time", "text", "other"]
# The ways to read a column. Each is a method of the table.
Reading = Literal["number", "finite", "outcome", "text", "text_hash"]
MissingCodes = Mapping[str, list[float | str]]


class Range(NamedTuple):
    """Of a column's finite values."""

    low: float
    high: float
    n_known: int


class Tally(NamedTuple):
    n_rows: int
    known: dict[str, int]  # by column, the rows that have a value
    binary: list[str]  # the treatments that are numbers, and only ever 0 or 1


class Table(ABC):
    @property
    @abstractmethod
    def names(self) -> list[str]:
        """Of the columns, with any repeats."""

    @property
    @abstractmethod
    def types(self) -> Mapping[str, Any]:
        """The engine's own, by column."""

    @abstractmethod
    def kind(self, name: str) -> Kind: ...

    @abstractmethod
    def type_name(self, name: str) -> str: ...

    @abstractmethod
    def without(self, codes: MissingCodes) -> Self:
        """The table with these values of each column as null."""

    @abstractmethod
    def having(self, name: str) -> Self:
        """The rows in which this column is not blank."""

    @abstractmethod
    def count(self) -> int: ...

    @abstractmethod
    def head(self, names: list[str], rows: int) -> Array:
        """(columns, rows) any few rows of plain numbers."""

    @abstractmethod
    def ranges(self, names: list[str]) -> tuple[int, list[Range]]:
        """The number of rows, and each column's range."""

    @abstractmethod
    def tally(self, treatments: list[str], outcomes: list[str]) -> Tally: ...

    @abstractmethod
    def count_ids(self, name: str) -> tuple[int, int]:
        """The rows that have one, and the distinct ones."""

    @abstractmethod
    def count_distinct(self, names: list[str]) -> int:
        """The combinations of these columns' values. A blank is a value too."""

    @abstractmethod
    def mean(self, name: str) -> float:
        """Of a column that has finite values. Its last digits depend on the order of rows."""

    @abstractmethod
    def value_counts(self, names: list[str], limit: int) -> dict[str, ValueCounts]:
        """Of each column as text: the commonest first, and then in order."""

    @abstractmethod
    def combinations(self, lengths: Mapping[str, int | None], limit: int) -> list[tuple[Any, ...]]:
        """The first few, in order, of these columns as text of at most a length; then a count."""

    @abstractmethod
    def largest_group(self, name: str) -> int:
        """The most rows that share a value."""

    @abstractmethod
    def quartiles(self, name: str, n_rows: int) -> list[float]:
        """Of a sample by the rows' hashes. Empty if it has no values."""

    def resolve(self, name: str, key: str) -> str:
        """The table's own spelling of a column that the spec names, ignoring case and spacing."""
        if name in self.types:
            return name
        for candidate in self.types:
            if loosely(candidate) == loosely(name):
                return candidate
        raise SpecError(f"{key}: there is no column {name!r}.{nearest(name, self.types)}")

    def is_text(self, name: str) -> bool:
        return self.kind(name) == "text"

    def is_time(self, name: str) -> bool:
        return self.kind(name) == "time"

    def is_whole(self, name: str) -> bool:
        return self.kind(name) == "whole"

    def is_number(self, name: str) -> bool:
        return self.kind(name) in ("whole", "fraction", "time")
