"""Finds a CSV file's delimiter and header, which may stand below a title."""

import csv
from collections import Counter
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from liftmart.errors import DataError
from liftmart.text import loosely

DELIMITERS = ",;\t|"
HEAD_LINES = 200


@dataclass(frozen=True)
class CsvLayout:
    delimiter: str
    skip: int  # records before the first row of data
    names: list[str]  # blank for a column with no header
    has_rows: bool


def csv_layout(plain: Path, file: str) -> CsvLayout:
    """`plain` is the user's `file` as UTF-8 text."""
    with plain.open(encoding="utf-8", newline="") as opened:
        lines = list(islice(opened, HEAD_LINES))
    try:
        tables = {
            d: list(csv.reader(lines, delimiter=d, skipinitialspace=True)) for d in DELIMITERS
        }
    except csv.Error as error:
        raise DataError(f"{file} can't be read as CSV: {error}.") from None
    if not any(_filled(row) for row in tables[","]):
        raise DataError(f"{file} is empty.")

    def fit(delimiter: str) -> tuple[bool, int, int]:
        """The right delimiter splits the most rows into the same number of cells."""
        width, rows = (
            Counter(len(row) for row in tables[delimiter] if _filled(row)).most_common(1)[0]
            if any(map(_filled, tables[delimiter]))
            else (0, 0)
        )
        return width > 1, rows, width

    delimiter = max(DELIMITERS, key=fit)
    rows, width = tables[delimiter], fit(delimiter)[2]
    fullest = max(map(_filled, rows))
    # A title, even one padded with delimiters, fills few cells.
    header = next(
        i
        for i, row in enumerate(rows)
        if _filled(row) > fullest / 2 or (fullest == 2 and len(row) == width and _is_indexed(row))
    )
    names = [" ".join(cell.split()) for cell in rows[header]]
    for name, count in Counter(loosely(name) for name in names if name).items():
        if count > 1:
            shown = next(original for original in names if loosely(original) == name)
            raise DataError(
                f"{file}: the header on line {header + 1} has the column {shown!r} twice."
            )
    if all(name.replace(".", "", 1).lstrip("-").isdigit() for name in names if name):
        raise DataError(
            f"{file}: line {header + 1} should name the columns, but it holds only numbers."
        )
    return CsvLayout(delimiter, header + 1, names, any(map(_filled, rows[header + 1 :])))


def _filled(row: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _is_indexed(row: list[str]) -> bool:
    """pandas writes its index under a blank header."""
    return not row[0].strip() and _filled(row) == 1
