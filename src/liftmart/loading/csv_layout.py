"""Finds a CSV file's delimiter and header, which may stand below a title."""

import csv
import os
from collections import Counter
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from liftmart.errors import DataError
from liftmart.text import loosely

DELIMITERS = ",;\t|"
HEAD_LINES = 200
FOOTER_BYTES = 1_000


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


def cut_footer(plain: Path, layout: CsvLayout) -> str | None:
    """Removes a report's closing lines, which stand below an empty one. Returns the first."""
    with plain.open("r+b") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - FOOTER_BYTES))
        _, gap, footer = file.read().rpartition(b"\n\n")
        lines = footer.decode(errors="replace").splitlines()
        rows = list(csv.reader(lines, delimiter=layout.delimiter))
        # Digits alone, or an open quote, could be what is left of a row.
        is_prose = all(2 * len(row) <= len(layout.names) and " " in "".join(row) for row in rows)
        if not (gap and rows and is_prose) or footer.count(b'"') % 2:
            return None
        file.truncate(file.tell() - len(footer))
        return lines[0]


def _filled(row: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _is_indexed(row: list[str]) -> bool:
    """pandas writes its index under a blank header."""
    return not row[0].strip() and _filled(row) == 1
