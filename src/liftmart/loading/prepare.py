"""From a user's files to one Parquet file, which is all that a load adds to the warehouse."""

from dataclasses import dataclass, replace
from pathlib import Path

import duckdb
from duckdb import DuckDBPyConnection

from liftmart.errors import DataError
from liftmart.loading.appending import LoadedTable
from liftmart.loading.files import data_files
from liftmart.loading.folder_overlaps import without_overlaps
from liftmart.loading.reader import Reader, connect, for_spark
from liftmart.loading.request import Request
from liftmart.loading.shaping import Shaping, join_lookup
from liftmart.loading.sources import rows_hash, source_hash
from liftmart.loading.spellings import exact_path, plain_cause, text
from liftmart.text import loosely


@dataclass(frozen=True)
class Prepared:
    file: Path
    n_rows: int  # taken from the user's files
    notes: list[str]
    holds_the_table: bool = False  # an append that had to change old rows has them too


def prepare(request: Request, folder: Path, table: LoadedTable | None = None) -> Prepared:
    """`table` is the one that the rows are appended to, if they are."""
    keys, label = {loosely(key) for _, key in request.lookups}, request.path.name

    def kind_of(name: str) -> str | None:
        new = request.new_name(name)
        is_key = {loosely(name), loosely(new)} & keys
        in_table = table.kind_of(new) if table else None
        return request.standard_kind(new) or ("id" if is_key else in_table)

    with connect(str(folder / "load.duckdb")) as database:
        reader, files = Reader(database, folder, kind_of), data_files(request.path, folder)
        if request.hints.sheet is not None and not any(file.is_workbook for file in files):
            raise DataError(f"--sheet is for .xlsx files, and {label} is not one.")
        reader.read(view := "source", files, label, request.hints)
        reader.notes += [note for file in files for note in file.notes]
        if not any(reader.n_rows):
            raise DataError(f"{label} has no rows.")
        source = source_hash(request, files, reader.n_rows)
        for number, (path, key) in enumerate(request.lookups):
            lookup = f"lookup{number}"
            reader.read(
                lookup, data_files(path, folder), path.name, replace(request.hints, sheet=None)
            )
            reader.notes += join_lookup(database, request, view, lookup, key, path.name)
            view = f"{lookup}_joined"
        try:
            shaping = Shaping(reader, request, view)
            # Exports are merged first, or --where could drop a row's new version and keep its old.
            merged = without_overlaps(reader, request, files, shaping.shape())
            wanted, unwanted = shaping.split(merged)
            rows = f"(select {for_spark(database, wanted)} from {wanted})"
            unwanted = unwanted and f"(select {for_spark(database, unwanted)} from {unwanted})"
            if table is None:
                return Prepared(*_write(database, rows, source, folder), reader.notes)
            rows, n_rows, is_whole = table.append(reader, request, rows, unwanted, source)
            return Prepared(
                _write(database, rows, source, folder)[0], n_rows, reader.notes, is_whole
            )
        except duckdb.Error as error:
            raise DataError(f"{label} can't be loaded: {plain_cause(error)}") from None


def _write(database: DuckDBPyConnection, rows: str, source: str, folder: Path) -> tuple[Path, int]:
    file = folder / "rows.parquet"
    database.execute(f"copy {rows} to {text(str(file))}")
    n_rows, content = rows_hash(
        database, f"read_parquet({exact_path(file)}, hive_partitioning = false)"
    )
    return file.rename(folder / f"loaded-{source}-{content}-{file.stat().st_size}.parquet"), n_rows
