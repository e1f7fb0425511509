"""Puts a prepared file into the warehouse. The old table stays until the new one is whole."""

import re
import shutil
from pathlib import Path

import pyarrow.dataset as ds

from liftmart import storage
from liftmart.catalog.fingerprints import LOADED_FILE
from liftmart.catalog.schema import Catalog
from liftmart.errors import DataError
from liftmart.loading.appending import LoadedTable
from liftmart.loading.prepare import Prepared, prepare
from liftmart.loading.request import Request
from liftmart.release import package_folder
from liftmart.text import literal


def check_table_name(name: str) -> None:
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,99}", name) or "__dbt" in name:
        raise DataError(
            f"{name!r} can't name a table: use letters, digits and underscores, a letter first."
        )
    marts = {
        path.stem.removeprefix("liftmart_")
        for path in (package_folder() / "models" / "marts").glob("*/*.sql")
    }
    if name in marts or name.startswith("liftmart_"):
        raise DataError(f"{name!r} is the name of one of liftmart's own tables. Choose another.")


def load(catalog: Catalog, request: Request, append: bool, scratch: Path) -> Prepared:
    """The caller must hold the warehouse for writing."""
    name, folder = request.table, scratch / "load"
    table = _loaded_table(catalog, name) if catalog.exists(name) else None
    shutil.rmtree(folder, ignore_errors=True)  # a killed load's
    folder.mkdir(parents=True)
    try:
        prepared = prepare(request, folder, table if append else None)
        if append and table is None:
            # Straight under its own name, which fails if the table is there after all.
            _create(catalog, name, name, prepared.file)
            prepared.notes.append(f"There was no table {name}, so this made it.")
        elif append and not prepared.holds_the_table:
            catalog.put(prepared.file, location := catalog.location(name) or "")
            catalog.point(name, location)
        else:
            _create(catalog, name, catalog.stage(name), prepared.file)
            catalog.swap_in(name)
        return prepared
    finally:
        shutil.rmtree(folder)


def _create(catalog: Catalog, table: str, under: str, file: Path) -> None:
    location = catalog.new_location(table)
    catalog.put(file, location)
    catalog.change(
        f"create table {catalog.qualified(under)} using parquet location {literal(location)}"
    )


def _loaded_table(catalog: Catalog, name: str) -> LoadedTable:
    location = catalog.location(name)
    files = [file for file in storage.children(location) if file[0] not in "._"] if location else []
    loaded = [match for file in files if (match := LOADED_FILE.search(file))]
    if not (location and loaded and len(loaded) == len(files)):
        raise DataError(
            f"{name} holds rows that liftmart load did not put there, so it is left alone. Choose"
            f' another name, or drop it first with: liftmart sql "drop table {name}"'
        )
    system, folder = storage.resolve(location)
    rows = ds.dataset([f"{folder}/{file}" for file in files], format="parquet", filesystem=system)
    return LoadedTable(rows, {match[part] for match in loaded for part in ("source", "rows")})
