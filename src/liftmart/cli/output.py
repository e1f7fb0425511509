"""Query results as a table for people, or as CSV."""

import csv
import re
import sys
from collections.abc import Iterator
from typing import Any, TextIO

from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

SHOWN_ROWS = 200
FORMULA = re.compile(r"[=@\t\r]|[-+](?![\d.]+$)")


def _printable(frame: DataFrame) -> DataFrame:
    """Spark spells everything but numbers, so that this machine's time zone changes nothing."""
    safe = frame.toDF(*(f"c{i}" for i in range(len(frame.columns))))
    return safe.select(
        [
            F.col(f.name) if isinstance(f.dataType, T.NumericType) else F.col(f.name).cast("string")
            for f in safe.schema
        ]
    )


def _as_text(value: Any) -> Any:
    """A spreadsheet would run text that starts like a formula."""
    return f"'{value}" if isinstance(value, str) and FORMULA.match(value) else value


def write_csv(frame: DataFrame, out: TextIO) -> int:
    """Returns how many rows there were."""
    if not frame.columns:
        return 0
    rows: Iterator[Any] = _printable(frame).toLocalIterator(prefetchPartitions=True)
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(map(_as_text, frame.columns))
    return sum(1 for row in rows if writer.writerow(map(_as_text, row)))


def _cells(column: list[Any]) -> list[Text]:
    """Rounded figures line up, with as many decimals as the column needs."""
    floats = [value for value in column if isinstance(value, float)]
    decimals = next((n for n in range(3) if all(round(x, n) == x for x in floats)), None)

    def shown(value: Any) -> str:
        if not isinstance(value, float):
            return "" if value is None else str(value).replace("\x1b", "?")
        if decimals is not None:
            return f"{value:z,.{decimals}f}"
        return f"{value:,.2f}" if abs(value) >= 10 else f"{value:.4g}"

    return [Text(shown(value)) for value in column]


def print_table(frame: DataFrame, limit: int = SHOWN_ROWS) -> None:
    if not frame.columns:
        return
    rows = _printable(frame).take(limit + 1)
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for field in frame.schema:
        is_number = isinstance(field.dataType, T.NumericType)
        table.add_column(
            Text(field.name),
            justify="right" if is_number else "left",
            overflow="fold",
            max_width=70,
        )
    columns = (_cells(list(column)) for column in zip(*rows[:limit], strict=True))
    for row in zip(*columns, strict=True):
        table.add_row(*row)
    # As wide as it needs: squeezing twenty columns into the terminal would leave none readable.
    Console(width=10_000).print(table)
    if len(rows) > limit:
        print(f"Only the first {limit} rows are shown; --csv gives them all.", file=sys.stderr)
