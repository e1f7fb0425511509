"""A query's rows as a file. One that is already there stays until the new one is whole."""

import math
import os
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Any

from liftmart.errors import LiftmartError

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

SHEET_ROWS, SHEET_COLUMNS, CELL_CHARACTERS = 1_048_575, 16_384, 32_767
EXACT_DIGITS = 15  # Excel rounds away the rest, which spoils an id
FIRST_YEAR = 1900
GROUP_BYTES = 64_000_000
OTHER_KINDS = "Write a .csv or .parquet file instead."


def _csv(frame: DataFrame, file: Path) -> int:
    from liftmart.cli.output import write_csv

    with file.open("w", encoding="utf-8", newline="") as opened:
        return write_csv(frame, opened)


def _parquet(frame: DataFrame, file: Path) -> int:
    import pyarrow as pa
    import pyarrow.parquet as pq

    from liftmart.engines.spark.streaming import batches
    from liftmart.engines.spark.versions import to_arrow_schema

    if repeated := sorted({name for name in frame.columns if frame.columns.count(name) > 1}):
        raise LiftmartError(f"Two columns are named {repeated[0]!r}. Rename one with AS.")
    schema, waiting, n_rows = to_arrow_schema(frame.schema), [], 0
    with pq.ParquetWriter(file, schema) as writer:
        for batch in batches(frame):
            waiting.append(batch)
            n_rows += len(batch)
            if sum(one.nbytes for one in waiting) > GROUP_BYTES:
                writer.write_table(pa.Table.from_batches(waiting))
                waiting = []
        writer.write_table(pa.Table.from_batches(waiting, schema))
    return n_rows


def _fits_a_cell(value: Any) -> bool:
    if isinstance(value, float):
        return math.isfinite(value)
    if isinstance(value, int | Decimal):
        return abs(value) < 10**EXACT_DIGITS
    return value is None or (isinstance(value, date) and value.year >= FIRST_YEAR)


def _workbook(frame: DataFrame, file: Path) -> int:
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell
    from pyspark.sql import functions as F
    from pyspark.sql import types as T

    def for_excel(field: T.StructField) -> Any:
        if isinstance(field.dataType, T.TimestampType | T.TimestampNTZType):  # it has no zones
            return F.col(field.name).cast("timestamp_ntz")
        is_plain = isinstance(field.dataType, T.NumericType | T.BooleanType | T.DateType)
        return F.col(field.name) if is_plain else F.col(field.name).cast("string")

    def cell(value: Any) -> Any:
        if _fits_a_cell(value):
            return value
        if len(text := ILLEGAL_CHARACTERS_RE.sub("\ufffd", str(value))) > CELL_CHARACTERS:
            raise LiftmartError(f"Excel holds {CELL_CHARACTERS:,} characters a cell. {OTHER_KINDS}")
        made = WriteOnlyCell(sheet, text)
        made.data_type = "s"  # never a formula
        return made

    if len(frame.columns) > SHEET_COLUMNS or frame.limit(SHEET_ROWS + 1).count() > SHEET_ROWS:
        raise LiftmartError(
            f"Excel holds {SHEET_ROWS:,} rows and {SHEET_COLUMNS:,} columns, and this query gives"
            f" more. {OTHER_KINDS}"
        )
    book, n_rows = Workbook(write_only=True), 0
    sheet = book.create_sheet("liftmart")
    sheet.freeze_panes = "A2"
    plain = frame.toDF(*(f"c{i}" for i in range(len(frame.columns))))
    try:
        sheet.append(list(map(cell, frame.columns)))
        for row in plain.select(list(map(for_excel, plain.schema))).toLocalIterator():
            sheet.append(list(map(cell, row)))
            n_rows += 1
    finally:
        book.save(file)  # which also deletes its temporary file
    return n_rows


WRITERS = {".csv": _csv, ".parquet": _parquet, ".xlsx": _workbook}


def check_name(file: Path) -> None:
    if file.suffix.lower() not in WRITERS:
        raise LiftmartError(f"--out takes a file that ends in .csv, .parquet or .xlsx, not {file}.")
    if file.is_dir() or not file.parent.is_dir():
        raise LiftmartError(f"--out takes a file in a folder that exists, and {file} is not one.")


def write(frame: DataFrame, file: Path) -> int:
    """Returns how many rows there were."""
    if not frame.columns:
        raise LiftmartError("This statement gives no rows, so there is nothing to write.")
    unfinished = file.with_name(f".{file.name}.{os.getpid()}.unfinished")
    try:
        n_rows = WRITERS[file.suffix.lower()](frame, unfinished)
        unfinished.replace(file)
        return n_rows
    finally:
        unfinished.unlink(missing_ok=True)
