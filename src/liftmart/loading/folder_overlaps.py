"""A folder of exports, each added to those before it as by --append."""

import re

from duckdb import DuckDBPyConnection

from liftmart.loading.files import DataFile
from liftmart.loading.mixed_types import types_of
from liftmart.loading.overlap import Overlap
from liftmart.loading.pairing import ROW, Match, Pairing, is_log, keys_of, near_in_time, paired
from liftmart.loading.reader import Reader
from liftmart.loading.request import Request
from liftmart.loading.spellings import identifier
from liftmart.loading.text_rows import FILE_NUMBER

NUMBER = identifier(FILE_NUMBER)
# How Spark, BigQuery, Hive, Redshift, Snowflake and Arrow name the parts of one export.
PART = re.compile(
    r"part-[0-9]{5}|.*[0-9]{12}(\.|$)|[0-9]{6}_[0-9]|.*_part_[0-9]|data_[0-9]|part-0\."
)
EXPORT_KEY = re.compile("export|snapshot|extract|dump|ingest", re.IGNORECASE)


def without_overlaps(reader: Reader, request: Request, files: list[DataFile], view: str) -> str:
    """A query of the view's rows, less those that another of the files repeats."""
    database, keys = reader.database, files[0].keys
    in_parts = keys or all(PART.match(file.path.name) for file in files)
    is_one_export = len(files) == 1 or (in_parts and not any(map(EXPORT_KEY.search, keys)))
    types = {name: kind for name, kind in types_of(database, view).items() if name != FILE_NUMBER}
    is_customers = request.table == "customers"
    if is_one_export or not _share_rows(database, view, keys_of(types, is_customers)):
        return f"select * exclude ({NUMBER}) from {view}"

    database.execute(f"create table in_folder as from {view}")
    last = "epoch(max(occurred_at))" if is_log(types) else "0"
    ends = dict(database.sql(f"select {NUMBER}, {last} from in_folder group by all").fetchall())
    # A name such as "orders (1).csv" does not say which is the later export.
    numbers = sorted(ends, key=lambda n: (ends[n] or 0, files[n].path.stat().st_mtime_ns, n))
    rows = f"select * exclude ({NUMBER}), rowid as {ROW} from in_folder where {NUMBER}"
    for position, number in enumerate(numbers[1:], start=1):
        new, name = f"{rows} = {number}", files[number].name
        old = f"{rows} in {numbers[:position]} and {near_in_time(database, f'({new})')}"
        pairing = Pairing(database, old, new, is_customers)
        if n_shared := Overlap(pairing, "the files before it", name, request.overlap, True).find():
            losers = paired(is_new=request.overlap != "new")
            database.execute(f"delete from in_folder where rowid in ({losers})")
            reader.notes.append(
                f"{n_shared:,} rows of {name} are in an earlier file too, and count once."
            )
    return f"select * exclude ({NUMBER}) from in_folder"


def _share_rows(database: DuckDBPyConnection, view: str, keys: dict[Match, list[str]]) -> bool:
    """One pass, which spares most folders a comparison of each file with all the others."""
    key = ", ".join(keys.get(Match.CHANGED, keys[Match.EQUAL]))
    shared = f"from {view} group by hash({key}) having min({NUMBER}) < max({NUMBER})"
    return bool(database.sql(f"select 1 {shared} limit 1").fetchall())
