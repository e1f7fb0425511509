"""Adds an export to a table, so that no row is counted twice."""

from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa
import pyarrow.dataset as ds

from liftmart.errors import DataError
from liftmart.loading.mixed_types import aligned, types_of
from liftmart.loading.overlap import Overlap
from liftmart.loading.pairing import ROW, Match, Pairing, keys_of, near_in_time, paired
from liftmart.loading.reader import Reader
from liftmart.loading.request import Request
from liftmart.loading.sources import rows_hash
from liftmart.loading.spellings import identifier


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
        self, reader: Reader, request: Request, rows: str, unwanted: str | None, source: str
    ) -> tuple[str, int, bool]:
        """The rows to store, how many of them are new, and whether they include the old ones.

        `unwanted` are the file's rows that --where left out.
        """
        database, label, name = reader.database, request.path.name, request.table
        given = {column.lower() for column in types_of(database, rows)}
        if differing := sorted(given ^ self._fields.keys()):
            raise DataError(
                f"{label} and {name} must have the same columns; only one has {differing}."
            )
        database.register("loaded", self.rows)
        sources = {name: "loaded", label: rows} | ({f"{label} ": unwanted} if unwanted else {})
        old, new, *left_out = aligned(database, sources, reader.is_id)
        database.execute(f"create table incoming as {new}")
        n_rows, content = rows_hash(database, "incoming")
        takes_new = request.overlap == "new"
        is_loaded = bool({source, content} & self.hashes) and not takes_new
        near = near_in_time(database, f"({' union all '.join(['from incoming', *left_out])})")
        database.execute(f"create table nearby as from ({old}) where {near} and not {is_loaded}")

        sides = [f"select *, rowid as {ROW} from {side}" for side in ("nearby", "incoming")]
        pairing = Pairing(database, sides[0], sides[1], name == "customers")
        n_shared = Overlap(pairing, name, label, request.overlap).find()
        if n_shared:
            loser = "nearby" if takes_new else "incoming"
            database.execute(f"delete from {loser} where rowid in ({paired(not takes_new)})")
            fate = "take the place of those" if takes_new else "are left out, since they are"
            reader.notes.append(f"{n_shared:,} rows of {label} {fate} already in {name}.")
        n_gone = sum(_remove_now_unwanted(reader, request, query) for query in left_out)
        if is_loaded or (n_shared == n_rows and not takes_new):
            raise DataError(
                f"{label} is already loaded into {name}; appending it would count its rows twice."
            )
        before, after = types_of(database, "loaded"), types_of(database, "incoming")
        reader.notes += [
            f"Column {column!r} of {name} is text from now on, since {label} has text in it."
            for column in before
            if before[column] != after[column] == "VARCHAR" and self.kind_of(column) is None
        ]
        if before == after and not (takes_new and n_shared + n_gone):
            return "(from incoming)", n_rows - n_shared, False
        database.execute(f"insert into nearby from ({old}) where not {near}")
        return "(from nearby union all from incoming)", n_rows - n_shared, True


def _remove_now_unwanted(reader: Reader, request: Request, left_out: str) -> int:
    """The loaded rows whose later version --where leaves out, such as an order since cancelled."""
    database, types = reader.database, types_of(reader.database, "nearby")
    key = keys_of(types, request.table == "customers").get(Match.CHANGED)
    tested = ", ".join(identifier(name) for name in types if request.filters_on(name))
    if not (key and tested) or request.overlap in ("old", "both"):
        return 0
    line, version = f"hash({', '.join(key)})", f"hash({', '.join(key)}, {tested})"
    # Not a row that the file has just as it is, such as one outside the dates that --where wants.
    is_gone = (
        f"{line} in (select {line} from ({left_out})) and {version} not in"
        f" (select {version} from ({left_out}))"
        f" and rowid not in ({paired(is_new=False)})"
    )
    ((n_gone,),) = database.execute(f"delete from nearby where {is_gone}").fetchall()
    label, name = request.path.name, request.table
    if n_gone and not request.overlap:
        raise DataError(
            f"{n_gone:,} rows of {name} have changed in {label}, so that --where now leaves them"
            " out. Add --overlap new to take them out of the table too, or --overlap old to keep"
            " them."
        )
    if n_gone:
        reader.notes.append(
            f"{n_gone:,} rows leave {name}, since --where leaves out their new version."
        )
    return int(n_gone)
