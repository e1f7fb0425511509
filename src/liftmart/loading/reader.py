"""A user's files as one typed DuckDB view."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
from duckdb import DuckDBPyConnection

from liftmart.errors import DataError
from liftmart.loading.column_types import ColumnTyper
from liftmart.loading.files import DataFile
from liftmart.loading.hints import Hints
from liftmart.loading.mixed_types import aligned, types_of
from liftmart.loading.spellings import exact_path, identifier, plain_cause, text
from liftmart.loading.text_rows import FILE_NUMBER, TextRows
from liftmart.text import ID_NAME

# What Spark can't read from Parquet, and what it gets instead.
SPARK_TYPES = {
    "TIMESTAMP.*": "timestamptz",
    "UBIGINT|U?HUGEINT|UUID|TIME.*|ENUM.*|INTERVAL": "varchar",
    '"NULL"': "double",
}
PATH = "liftmart file path"


def connect(path: str = ":memory:") -> DuckDBPyConnection:
    database = duckdb.connect(path, config={"autoinstall_known_extensions": False})
    database.execute("set timezone = 'UTC'")
    with suppress(duckdb.InvalidInputException):  # in a notebook that can't show one anyway
        database.execute("set enable_progress_bar = false")
    return database


def for_spark(database: DuckDBPyConnection, source: str) -> str:
    """A select list of the source's columns, in types that Spark reads."""
    columns = []
    for name, kind in types_of(database, source).items():
        cast = next(
            (f"::{to}" for pattern, to in SPARK_TYPES.items() if re.fullmatch(pattern, kind)), ""
        )
        columns.append(f"{identifier(name)}{cast} as {identifier(name)}")
    return ", ".join(columns)


@dataclass
class Reader:
    database: DuckDBPyConnection
    scratch: Path
    kind_of: Callable[[str], str | None]  # what a column must be: id, text, number or time
    notes: list[str] = field(default_factory=list)  # for the user
    n_rows: list[int] = field(default_factory=list)  # in each file that was read last

    def is_id(self, name: str) -> bool:
        return (self.kind_of(name) or ("id" if ID_NAME.fullmatch(name) else None)) == "id"

    def read(self, view: str, files: list[DataFile], label: str, hints: Hints) -> None:
        """Create the view. Its column FILE_NUMBER says which file each row is from."""
        try:
            read = self._parquet if files[0].is_parquet else self._text
            read(f"{view}_rows", files, label, hints)
            self._add_keys(view, files, label, hints)
        except (duckdb.Error, pa.ArrowException, OSError) as error:
            raise DataError(f"{label} can't be read: {plain_cause(error)}") from None

    def typed(self, table: str, kinds: dict[str, str | None], typer: ColumnTyper) -> str:
        """A query of a table in which these columns of text have their types."""
        typed = typer.expressions(kinds) if kinds else {}
        columns = [
            f"{typed.get(name, identifier(name))} as {identifier(name)}"
            for name in self.database.table(table).columns
        ]
        return f"select {', '.join(columns)} from {table}"

    def _text(self, table: str, files: list[DataFile], label: str, hints: Hints) -> None:
        rows = TextRows(self.database, f"{table}_text", hints, self.notes)
        self.n_rows = [
            rows.add(n, file, self.scratch / "plain.csv") for n, file in enumerate(files)
        ]
        typer = ColumnTyper(self.database, rows.table, label, rows.delimiter, hints, self.notes)
        query = self.typed(rows.table, {name: self.kind_of(name) for name in rows.names}, typer)
        self.database.execute(f"create table {table} as {query}; drop table {rows.table}")

    def _parquet(self, view: str, files: list[DataFile], label: str, hints: Hints) -> None:
        footers = [pq.read_metadata(file.path) for file in files]
        self.n_rows = [footer.num_rows for footer in footers]
        alike: dict[str, list[DataFile]] = {}
        for file, footer in zip(files, footers, strict=True):
            columns = footer.schema.to_arrow_schema().remove_metadata()
            alike.setdefault(str(list(zip(columns.names, columns.types, strict=True))), []).append(
                file
            )
        sources = {}
        for group in alike.values():
            source = (
                f"read_parquet([{', '.join(exact_path(file.path) for file in group)}],"
                f" hive_partitioning = false, filename = {text(PATH)})"
            )
            sources[group[0].name] = f"(select {for_spark(self.database, source)} from {source})"
        columns = [set(map(str.lower, types_of(self.database, s))) for s in sources.values()]
        if partial := sorted(set.union(*columns) - set.intersection(*columns)):
            self.notes.append(
                f"Only some files of {label} have {partial}; it is empty in the rest."
            )
        rows = " union all by name ".join(aligned(self.database, sources, self.is_id))
        paths = ", ".join(f"({text(str(file.path))}, {n})" for n, file in enumerate(files))
        path, number = identifier(PATH), identifier(FILE_NUMBER)
        self.database.execute(
            f"create view {view} as select * exclude ({path}) from ({rows})"
            f" left join (values {paths}) as files ({path}, {number}) using ({path})"
        )

    def _add_keys(self, view: str, files: list[DataFile], label: str, hints: Hints) -> None:
        """As in Spark, a folder such as region=north gives a column, in place of the file's own."""
        keys, query = files[0].keys, f"from {view}_rows"
        if keys:
            values = {
                key: pa.array([f.keys[key] or None for f in files], pa.string()) for key in keys
            }
            numbered = pa.table(values | {FILE_NUMBER: range(len(files))})
            self.database.from_arrow(numbered).create(f"{view}_keys")
            typer = ColumnTyper(self.database, f"{view}_keys", label, ",", hints, self.notes)
            typed = self.typed(f"{view}_keys", {key: self.kind_of(key) for key in keys}, typer)
            own = self.database.table(f"{view}_rows").columns
            kept = [identifier(name) for name in own if name.lower() not in map(str.lower, keys)]
            query = (
                f"from (select {', '.join(kept)} {query})"
                f" left join ({typed}) using ({identifier(FILE_NUMBER)})"
            )
        self.database.execute(f"create view {view} as {query}")
