"""From a user's file to one Parquet file: read, look up, rename, derive, and check."""

from dataclasses import dataclass, field
from pathlib import Path

import duckdb
from duckdb import DuckDBPyConnection

from liftmart.errors import DataError, nearest
from liftmart.loading.column_types import Hints
from liftmart.loading.raw_tables import COLUMN_KINDS, REQUIRED_COLUMNS
from liftmart.loading.reader import connect, for_spark, read
from liftmart.loading.sources import SOURCES_KEY, source_hashes
from liftmart.loading.spellings import identifier, text
from liftmart.text import loosely

STANDARD_NAMES = {loosely(name): name for name in COLUMN_KINDS}
APPENDED_KINDS = {"string": "text", "double": "number", "timestamp": "time"}


@dataclass(frozen=True)
class Request:
    table: str
    path: Path
    renames: dict[str, str] = field(default_factory=dict)
    derived: dict[str, str] = field(default_factory=dict)  # a name and a SQL expression
    lookups: list[tuple[Path, str]] = field(default_factory=list)  # a file and its key
    hints: Hints = field(default_factory=Hints)

    def new_name(self, name: str) -> str:
        name = next(
            (new for old, new in self.renames.items() if loosely(old) == loosely(name)), name
        )
        return STANDARD_NAMES.get(loosely(name), name) if self.table in REQUIRED_COLUMNS else name


@dataclass(frozen=True)
class Prepared:
    file: Path
    n_rows: int
    notes: list[str]
    origins: dict[str, str]  # hashes that show it to be loaded already, and what each is of


def prepare(request: Request, folder: Path, types: dict[str, str]) -> Prepared:
    """`types` are those of the table that the file is appended to, if it is."""
    keys = {loosely(key) for _, key in request.lookups}

    def kind_of(name: str) -> str | None:
        new = request.new_name(name)
        standard = (
            COLUMN_KINDS.get(new)
            if request.table in REQUIRED_COLUMNS or new == "customer_id"
            else None
        )
        return standard or (
            "id" if {loosely(name), loosely(new)} & keys else APPENDED_KINDS.get(types.get(new, ""))
        )

    with connect(str(folder / "load.duckdb")) as database:
        notes = read(database, "source", request.path, kind_of, request.hints)
        view, (source, files) = "source", source_hashes(request.path)
        for number, (path, key) in enumerate(request.lookups):
            notes += read(database, f"lookup{number}", path, kind_of, request.hints)
            notes += _join(database, request, view, f"lookup{number}", key, path.name)
            view = f"lookup{number}_joined"
        try:
            _shape(database, request, view)
            _check_raw_table(database, request)
            written = folder / "rows.parquet"
            database.execute(
                f"copy (select {for_spark(database, 'shaped')} from shaped) to {text(str(written))}"
                f" (kv_metadata {{{SOURCES_KEY}: {text(' '.join(files))}}})"
            )
        except duckdb.Error as error:
            raise DataError(
                f"{request.path.name} can't be loaded: {str(error).split('LINE ')[0].strip()}"
            ) from None
        # A sum of hashes ignores the order of the rows, and adds up over appended files.
        summary = (
            "select count(*), coalesce(sum(hash(row_of_file)), 0) from"
            f" read_parquet({text(str(written))}) as row_of_file"
        )
        n_rows, rows_hash = database.sql(summary).fetchall()[0]
    if not n_rows:
        raise DataError(f"{request.path.name} has no rows.")
    rows = f"{rows_hash % 2**64:016x}"
    origins = dict.fromkeys((source, rows), request.path.name) | files
    file = written.rename(folder / f"loaded-{source}-{rows}.parquet")
    return Prepared(file, n_rows, notes, origins)


def _find(database: DuckDBPyConnection, request: Request, view: str, name: str, option: str) -> str:
    columns = database.table(view).columns
    for column in columns:
        if loosely(name) in (loosely(column), loosely(request.new_name(column))):
            return column
    raise DataError(f"{option}: there is no column {name!r}.{nearest(name, columns)}")


def _join(
    database: DuckDBPyConnection, request: Request, view: str, lookup: str, key: str, file: str
) -> list[str]:
    left, right = (
        _find(database, request, side, key, f"--lookup {file}") for side in (view, lookup)
    )
    present = set(map(loosely, database.table(view).columns))
    added = [
        name
        for name in database.table(lookup).columns
        if name != right and loosely(name) not in present
    ]
    if not added:
        raise DataError(f"--lookup {file} has no column that the file lacks.")

    def as_key(name: str) -> str:
        return rf"regexp_replace({identifier(name)}::varchar, '\.0+$', '')"

    columns = ", ".join(map(identifier, added))
    database.execute(
        f"create table {lookup}_rows as select distinct {as_key(right)} as lookup_key,"
        f" {columns} from {lookup}"
    )
    repeated = database.sql(
        f"select min(lookup_key) from (select lookup_key from {lookup}_rows group by all"
        " having count(*) > 1)"
    )
    if example := repeated.fetchall()[0][0]:
        raise DataError(
            f"--lookup {file} has different rows for the {key} {example!r}, which would"
            " repeat lines."
        )
    joined = f"{view} left join {lookup}_rows on {as_key(left)} = lookup_key"
    database.execute(f"create view {lookup}_joined as select * exclude (lookup_key) from {joined}")
    unmatched = database.sql(f"select count_if(lookup_key is null) from {joined}").fetchall()[0][0]
    return (
        [f"{unmatched:,} rows have no match in {file}; its columns are null for them."]
        if unmatched
        else []
    )


def _shape(database: DuckDBPyConnection, request: Request, view: str) -> None:
    """A derived column may use a column's old name or its new one, and earlier derived columns."""
    for old in request.renames:
        _find(database, request, view, old, "--rename")
    columns = {name: request.new_name(name) for name in database.table(view).columns}
    final: dict[str, tuple[str, str]] = {}
    for old, new in columns.items():
        if final.setdefault(loosely(new), (old, new))[0] != old:
            raise DataError(
                f"Two columns would both be called {new!r}. Rename {final[loosely(new)][0]!r}"
                f" or {old!r}."
            )
    taken = {name.lower() for name in columns}
    aliases = [
        f"{identifier(old)} as {identifier(new)}"
        for old, new in columns.items()
        if new.lower() not in taken
    ]
    query = f"select {', '.join(['*', *aliases])} from {view}"
    for number, (name, expression) in enumerate(request.derived.items()):
        alias = "" if name.lower() in taken else f", derived_{number} as {identifier(name)}"
        query = f"select *, ({expression}) as derived_{number}{alias} from ({query})"
        final[loosely(name)] = (f"derived_{number}", request.new_name(name))
    selected = ", ".join(f"{identifier(old)} as {identifier(new)}" for old, new in final.values())
    database.execute(f"create view shaped as select {selected} from ({query})")


def _check_raw_table(database: DuckDBPyConnection, request: Request) -> None:
    columns = database.table("shaped").columns
    for name in REQUIRED_COLUMNS.get(request.table, ()):
        if name not in columns:
            raise DataError(
                f"{request.table} needs the column {name}, and {request.path.name} has"
                f" {', '.join(columns[:30])}."
                f" Map one with --rename OLD={name}, or compute it with --derive '{name}=...'."
            )
