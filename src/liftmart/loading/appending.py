"""Puts exports end to end, in a table or in a folder, so that no row is counted twice."""

from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa
import pyarrow.dataset as ds

from liftmart.errors import DataError
from liftmart.loading.files import DataFile
from liftmart.loading.mixed_types import aligned, types_of
from liftmart.loading.overlap import Overlap, is_log, paired
from liftmart.loading.reader import Reader
from liftmart.loading.request import Request
from liftmart.loading.sources import rows_hash
from liftmart.loading.spellings import identifier
from liftmart.loading.text_rows import FILE_NUMBER

NUMBER_OF_FILE = identifier(FILE_NUMBER)


def without_overlaps(reader: Reader, request: Request, files: list[DataFile], view: str) -> str:
    """A query of a folder's rows, less those that a later export in it repeats."""
    database, types = reader.database, types_of(reader.database, view)
    # What Spark or a database wrote in parts is one export, whose equal rows truly repeat.
    is_one_export = len(files) == 1 or files[0].keys or files[0].path.name.startswith("part-")
    if is_one_export or not is_log(types):
        return f"select * exclude ({NUMBER_OF_FILE}) from {view}"
    line = [n for n in ("customer_id", "occurred_at", "product_id", "amount") if n in types]
    hashes = f"select hash({', '.join(line)}) as line, {NUMBER_OF_FILE} as number from {view}"
    suspects = database.sql(
        f"select distinct number from ({hashes}) join (select line, min(number) as earliest"
        f" from ({hashes}) group by line having min(number) < max(number)) using (line)"
        " where number > earliest order by number"
    ).fetchall()
    if suspects:
        database.execute(f"create table in_folder as from {view}")
        view = "in_folder"
    for (number,) in suspects:
        rows = f"select * exclude ({NUMBER_OF_FILE}), rowid as liftmart_row from {view}"
        new, name = f"{rows} where {NUMBER_OF_FILE} = {number}", files[number].name
        old = f"{rows} where {NUMBER_OF_FILE} < {number} and {_on_the_days_of(f'({new})')}"
        overlap = Overlap(database, old, new, "the files before it", name)
        if n_shared := overlap.find(request.overlap, whole_days_only=True):
            database.execute(
                f"delete from {view} where rowid in ({paired(request.overlap != 'new')})"
            )
            reader.notes.append(
                f"{n_shared:,} rows of {name} are in an earlier file too, and count once."
            )
    return f"select * exclude ({NUMBER_OF_FILE}) from {view}"


def _on_the_days_of(rows: str) -> str:
    first, last = (f"(select {end}(occurred_at)::date from {rows})" for end in ("min", "max"))
    return f"coalesce(occurred_at::date between {first} and {last}, true)"


@dataclass(frozen=True)
class LoadedTable:
    rows: ds.Dataset
    hashes: set[str]  # of each of its files' source, and of its rows

    @cached_property
    def _fields(self) -> dict[str, pa.Field]:
        return {field.name.lower(): field for field in self.rows.schema}

    def kind_of(self, name: str) -> str | None:
        """So that a month in which a code happens to have only digits is still read as text."""
        field = self._fields.get(name.lower())
        if field is None or not self.rows.head(
            1, [field.name], filter=ds.field(field.name).is_valid()
        ):
            return None
        if pa.types.is_timestamp(field.type):
            return "time"
        return {pa.string(): "text", pa.float64(): "number"}.get(field.type)

    def append(
        self, reader: Reader, request: Request, rows: str, source: str
    ) -> tuple[str, int, bool]:
        """The rows to store, how many of them are new, and whether they include the old ones."""
        database, label, name = reader.database, request.path.name, request.table
        given = {column.lower() for column in types_of(database, rows)}
        if differing := sorted(given ^ self._fields.keys()):
            raise DataError(
                f"{label} and {name} must have the same columns; only one has {differing}."
            )
        database.register("loaded", self.rows)
        old, new = aligned(database, {name: "loaded", label: rows}, reader.is_id)
        database.execute(f"create table incoming as {new}")
        types = types_of(database, "incoming")
        n_rows, content = rows_hash(database, "incoming")
        is_loaded = bool({source, content} & self.hashes) and request.overlap != "new"
        near = _on_the_days_of("incoming") if is_log(types) else "true"
        database.execute(f"create table nearby as from ({old}) where {near} and not {is_loaded}")
        sides = (f"select *, rowid as liftmart_row from {side}" for side in ("nearby", "incoming"))
        n_shared = Overlap(
            database, next(sides), next(sides), name, label, name == "customers"
        ).find(request.overlap)
        takes_new = bool(n_shared) and request.overlap == "new"
        if is_loaded or (n_shared == n_rows and not takes_new):
            raise DataError(
                f"{label} is already loaded into {name}; appending it would count its rows twice."
            )
        if n_shared:
            loser = "nearby" if takes_new else "incoming"
            database.execute(f"delete from {loser} where rowid in ({paired(not takes_new)})")
            fate = "take the place of those" if takes_new else "are left out, since they are"
            reader.notes.append(f"{n_shared:,} rows of {label} {fate} already in {name}.")
        if not takes_new and types == types_of(database, "loaded"):
            return "(from incoming)", n_rows - n_shared, False
        database.execute(f"insert into nearby from ({old}) where not ({near})")
        return "(from nearby union all from incoming)", n_rows - n_shared, True
