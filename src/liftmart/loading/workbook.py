"""One sheet of an .xlsx file as CSV, so that its cells get the same care as any file's."""

import csv
import re
import warnings
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, closing
from itertools import chain, islice
from typing import Any, TextIO
from zipfile import BadZipFile

from liftmart.errors import DataError, nearest
from liftmart.loading.files import DataFile
from liftmart.loading.hints import Hints
from liftmart.loading.spellings import TOTAL

EXACT_DIGITS = 15  # Excel keeps no more of a number
HEAD_ROWS = 200


def write_sheet(file: DataFile, hints: Hints, out: TextIO) -> None:
    writer = csv.writer(out, lineterminator="\n")
    try:
        with warnings.catch_warnings(action="ignore"), ExitStack() as books:  # of styles and charts
            rows = _rows(file, hints, books)
            head = list(islice(rows, HEAD_ROWS))
            width = max(map(len, head), default=0)
            writer.writerows((row + [""] * width)[:width] for row in chain(head, rows))
    except (BadZipFile, KeyError, SyntaxError, zlib.error) as error:
        raise DataError(
            f"{file.name} can't be read as a workbook: {error}. It may be another kind of file"
            " under that name, or have a password. Save it again as .xlsx, without one."
        ) from None


def _open(file: DataFile, books: ExitStack, with_formulas: bool) -> Any:
    import openpyxl

    book = openpyxl.load_workbook(file.path, read_only=True, data_only=not with_formulas)
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # some programs state too few rows
    return books.enter_context(closing(book))


def _choose(file: DataFile, book: Any, wanted: str | None) -> str:
    names = [sheet.title for sheet in book.worksheets]
    if wanted is not None:
        for name in names:
            if name.strip().lower() == wanted.strip().lower():
                return str(name)
        raise DataError(f"--sheet: {file.name} has no sheet {wanted!r}.{nearest(wanted, names)}")
    shown = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    # A sheet of notes has no two rows with several cells.
    sizes = {
        sheet.title: [
            sum(value is not None for value in row) for row in islice(sheet.values, HEAD_ROWS)
        ]
        for sheet in shown
    }
    tables = [name for name, rows in sizes.items() if sum(size > 1 for size in rows) > 1]
    filled = tables or [name for name, rows in sizes.items() if any(rows)]
    if len(filled) > 1:
        raise DataError(
            f"{file.name} has the sheets {', '.join(map(repr, filled))}. Say which to load with"
            " --sheet, and add any other with --append. A --lookup file must have just one."
        )
    return str((filled or names)[0])


def _rows(file: DataFile, hints: Hints, books: ExitStack) -> Iterator[list[str]]:
    book = _open(file, books, with_formulas=True)
    sheet, results = _choose(file, book, hints.sheet), None
    for number, row in enumerate(book[sheet].rows):
        if results is None and any(cell.data_type == "f" for cell in row):
            results = islice(_open(file, books, with_formulas=False)[sheet].rows, number, None)
        shown = next(results) if results else row
        # A row of totals is left out anyway.
        is_total = any(TOTAL.fullmatch(str(cell.value)) for cell in row[:2])
        for cell, result in zip(row, shown, strict=True):
            if cell.data_type == "f" and (result.value, result.data_type) == (None, "n"):
                if is_total:
                    break
                raise DataError(
                    f"{file.name}: the formula in cell {cell.coordinate} was saved without its"
                    " result. Open the workbook in a spreadsheet program and save it again."
                )
        else:
            yield [_text(cell, hints.decimal or ".") for cell in shown]


def _text(cell: Any, decimal: str) -> str:
    value = cell.value
    if isinstance(value, bool) or not isinstance(value, int | float):
        return "" if value is None else str(value).replace("\r\n", "\n").replace("\r", "\n")
    digits = str(int(value)) if value == int(value) else ""
    if len(digits) > EXACT_DIGITS and (isinstance(value, float) or not int(digits[EXACT_DIGITS:])):
        digits = f"{value:.14E}"  # so that an id is refused as rounded
    if digits and re.fullmatch("0+", cell.number_format):  # a postcode, shown with its zeros
        digits = digits.zfill(len(cell.number_format))
    return (digits or repr(value)).replace(".", decimal)
