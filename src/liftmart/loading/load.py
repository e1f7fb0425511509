"""Puts a prepared file into the warehouse. The old table stays until the new one is whole."""

import re
import tempfile
from pathlib import Path

import pyarrow.parquet as pq
from pyspark.sql.pandas.types import from_arrow_schema

from liftmart.errors import DataError
from liftmart.loading.prepare import Prepared, Request, prepare
from liftmart.loading.sources import loaded_hashes
from liftmart.text import literal
from liftmart.warehouse import storage
from liftmart.warehouse.catalog import Catalog
from liftmart.warehouse.fingerprints import LOADED_FILE, package_folder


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
    name = request.table
    exists = catalog.exists(name)
    loaded = (
        [LOADED_FILE.search(file) for file in catalog.read(name).inputFiles()] if exists else []
    )
    if exists and not (catalog.location(name) and loaded and all(loaded)):
        raise DataError(
            f"{name} holds rows that liftmart load did not put there, so it is left alone. Choose"
            f' another name, or drop it first with: liftmart sql "drop table {name}"'
        )
    types = dict(catalog.read(name).dtypes) if append and exists else {}
    scratch.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        prepared = prepare(request, Path(folder), types)
        file = prepared.file
        if not types:
            location, staged = catalog.new_location(name), catalog.qualified(catalog.stage(name))
            storage.put(str(file), location, file.name)
            catalog.spark.sql(f"create table {staged} using parquet location {literal(location)}")
            catalog.swap_in(name)
            return prepared
        location = catalog.location(name) or ""
        if repeated := loaded_hashes(location) & prepared.origins.keys():
            raise DataError(
                f"{min(prepared.origins[found] for found in repeated)} is already loaded into"
                f" {name}; appending it would count its rows twice."
            )
        _check_same_columns(request, file, types)
        storage.put(str(file), location, file.name)
        catalog.spark.sql(f"refresh table {catalog.qualified(name)}")
        return prepared


def _check_same_columns(request: Request, file: Path, types: dict[str, str]) -> None:
    given = {
        field.name.lower(): field.dataType.simpleString()
        for field in from_arrow_schema(pq.read_schema(file))
    }
    wanted = {name.lower(): kind for name, kind in types.items()}
    if differing := sorted(given.keys() ^ wanted.keys()):
        raise DataError(
            f"{request.path.name} and {request.table} must have the same columns; only one has"
            f" {differing}."
        )
    for name, kind in wanted.items():
        if given[name] != kind:
            raise DataError(
                f"Column {name!r} is {kind} in {request.table} but {given[name]} in"
                f" {request.path.name}. Load"
                " all the files together from one folder, or convert it with --derive."
            )
