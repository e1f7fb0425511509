"""A CSV or Parquet file, or a folder of them, as a typed DuckDB view."""

import re
from collections.abc import Callable
from itertools import product
from pathlib import Path
from typing import Any

import duckdb
import pyarrow.parquet as pq
from duckdb import DuckDBPyConnection

from liftmart.errors import DataError, nearest
from liftmart.loading.column_types import ColumnTyper, Hints
from liftmart.loading.csv_layout import csv_layout, not_utf8
from liftmart.loading.spellings import identifier, number, text
from liftmart.text import loosely

CSV_ENDINGS = (".csv", ".csv.gz", ".tsv", ".tsv.gz", ".txt", ".txt.gz")
MAX_COLUMNS = 10_000
# What Spark can't read from Parquet, and what it gets instead.
SPARK_TYPES = {
    "TIMESTAMP.*": "timestamptz",
    "UBIGINT|U?HUGEINT|UUID|TIME.*|ENUM.*|INTERVAL": "varchar",
    '"NULL"': "double",
}


def connect(path: str = ":memory:") -> DuckDBPyConnection:
    database = duckdb.connect(path, config={"autoinstall_known_extensions": False})
    database.execute("set timezone = 'UTC'; set enable_progress_bar = false")
    return database


def data_files(path: Path) -> list[Path]:
    if not path.exists():
        raise DataError(f"There is no file {path}.")
    if path.is_file():
        return [path]
    files = [
        file
        for file in sorted(path.rglob("*"))
        if file.name.lower().endswith((".parquet", *CSV_ENDINGS))
        and file.is_file()
        and not any(part[0] in "._" for part in file.relative_to(path).parts)
    ]
    if len({_is_parquet(file) for file in files}) != 1:
        raise DataError(f"{path} must hold Parquet files or CSV files, and not both.")
    return files


def _is_parquet(file: Path) -> bool:
    with file.open("rb") as opened:
        return opened.read(4) == b"PAR1"


def has_rows(file: Path) -> bool:
    return pq.read_metadata(file).num_rows > 0 if _is_parquet(file) else csv_layout(file).has_rows


def _exactly(file: Path) -> str:
    """DuckDB reads a path as a pattern."""
    return text(re.sub(r"[\[*?]", r"[\g<0>]", str(file)))


def read(
    database: DuckDBPyConnection,
    view: str,
    path: Path,
    kind_of: Callable[[str], str | None],
    hints: Hints,
) -> list[str]:
    """Create the view. Returns notes for the user."""
    files = data_files(path)
    try:
        if _is_parquet(files[0]):
            source = (
                f"read_parquet([{', '.join(map(_exactly, files))}], union_by_name = true,"
                f" hive_partitioning = {path.is_dir()})"
            )
            database.execute(
                f"create view {view} as select {for_spark(database, source)} from {source}"
            )
            return []
        names, delimiter, notes = _read_text(database, f"{view}_text", files)
        typer = ColumnTyper(database, f"{view}_text", path.name, delimiter, hints, notes)
        typed = typer.expressions({name: kind_of(name) for name in names})
    except duckdb.Error as error:
        if "unicode" in str(error).lower():
            raise not_utf8(path) from None
        cause = str(error).split("Possible")[0].split("Error: ", 1)[-1]
        if "reached an invalid state" in cause:
            cause = "it mixes Windows and Unix line endings, or has a stray quote. Save it again."
        raise DataError(f"{path.name} can't be read: {' '.join(cause.split())[:500]}") from None
    columns = ", ".join(f"{expression} as {identifier(name)}" for name, expression in typed.items())
    database.execute(f"create view {view} as select {columns} from {view}_text")
    return typer.notes


def for_spark(database: DuckDBPyConnection, source: str) -> str:
    """A select list of the source's columns, in types that Spark reads."""
    columns = []
    for name, kind, *_ in database.sql(f"describe select * from {source}").fetchall():
        cast = next(
            (f"::{to}" for pattern, to in SPARK_TYPES.items() if re.fullmatch(pattern, kind)), ""
        )
        columns.append(f"{identifier(name)}{cast} as {identifier(name)}")
    return ", ".join(columns)


def _read_text(
    database: DuckDBPyConnection, table: str, files: list[Path]
) -> tuple[list[str], str, list[str]]:
    """The columns, the delimiter, and notes for the user."""
    layouts, notes = [csv_layout(file) for file in files], []
    names = [name for name in layouts[0].names if name]
    if len(names) > MAX_COLUMNS:
        raise DataError(
            f"{files[0].name} has {len(names):,} columns, past the limit of {MAX_COLUMNS:,}."
        )
    database.execute(
        f"create table {table} ({', '.join(f'{identifier(name)} varchar' for name in names)})"
    )
    for file, layout in zip(files, layouts, strict=True):
        position = {loosely(name): i for i, name in enumerate(layout.names) if name}
        if position.keys() != set(map(loosely, names)):
            raise DataError(f"{file.name} does not have the same columns as {files[0].name}.")
        if not layout.has_rows:
            continue
        cells = [f"nullif(trim(c{position[loosely(name)]}, ' \t\u00a0'), '')" for name in names]
        types = ", ".join(f"c{i}: 'varchar'" for i in range(len(layout.names)))
        source = (
            f"read_csv({_exactly(file)}, auto_detect = false, header = false, skip = {layout.skip},"
            f" delim = {text(layout.delimiter)}, quote = '\"', escape = '\"', columns ="
            f" {{{types}}})"
        )
        is_header = " and ".join(
            f"coalesce({cell} = {text(name)}, false)"
            for cell, name in list(zip(cells, names, strict=True))[:20]
        )
        ((earlier,),) = database.sql(f"select coalesce(max(rowid), -1) from {table}").fetchall()
        database.execute(
            f"insert into {table} select {', '.join(cells)} from {source}"
            f" where coalesce({', '.join(cells)}) is not null and not ({is_header})"
        )
        if _drop_totals(database, table, names, f"rowid > {earlier}"):
            notes.append(f"The last row of {file.name} holds totals, so it is left out.")
    return names, layouts[0].delimiter, notes


def _drop_totals(database: DuckDBPyConnection, table: str, names: list[str], of_file: str) -> bool:
    """A last row that says "Total", and in which some number is the sum of those above it."""
    is_last = f"rowid = (select max(rowid) from {table} where {of_file})"
    last = database.sql(f"select * from {table} where {is_last}").fetchall()
    filled = [(name, cell) for row in last for name, cell in zip(names, row, strict=True) if cell]
    if not filled or not re.fullmatch(r"(grand )?(totals?|sum):?", filled[0][1].lower()):
        return False
    gaps = []
    for name, mark in product([identifier(name) for name, _ in filled[1:20]], ".,"):
        value = f"try_cast({number(name, mark)} as double)"
        gaps.append(f"abs(2 * sum({value}) filter ({is_last}) / nullif(sum({value}), 0) - 1)")
    query = f"select {', '.join(gaps)} from {table} where {of_file}"
    if not gaps or not any(g is not None and g < 1e-4 for g in database.sql(query).fetchall()[0]):
        return False
    database.execute(f"delete from {table} where {is_last}")
    return True


def read_small_table(path: Path, types: dict[str, str]) -> list[dict[str, Any]]:
    """A seed's rows, under these names and types. A column that is left out is null."""
    wanted = {loosely(name): name for name in types}
    kinds = {"VARCHAR": "text", "DOUBLE": "number", "DATE": "time"}
    with connect() as database:
        read(
            database,
            "seed",
            path,
            lambda name: kinds.get(types.get(wanted.get(loosely(name), ""), "")),
            Hints(),
        )
        present = {loosely(name): name for name in database.table("seed").columns}
        for key in present.keys() - wanted.keys():
            raise DataError(
                f"{path.name}: unknown column {present[key]!r}.{nearest(present[key], types)}"
            )
        cells = [
            f"{identifier(present[key]) if key in present else 'null'}::{types[name]}"
            for key, name in wanted.items()
        ]
        rows = database.sql(f"select {', '.join(cells)} from seed").fetchall()
    return [dict(zip(types, row, strict=True)) for row in rows]
