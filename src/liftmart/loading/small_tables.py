"""The seeds that steer liftmart, read as tolerantly as any other file."""

from difflib import SequenceMatcher
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from liftmart.errors import DataError
from liftmart.loading.files import data_files
from liftmart.loading.hints import Hints
from liftmart.loading.reader import Reader, connect
from liftmart.loading.spellings import identifier
from liftmart.loading.text_rows import FILE_NUMBER
from liftmart.text import loosely

KINDS = {"VARCHAR": "text", "DOUBLE": "number", "DATE": "time"}
ALIKE = 0.65


def read_small_table(path: Path, types: dict[str, str]) -> list[dict[str, Any]]:
    """A seed's rows, under these names and types. A column that is left out is null."""
    wanted = {loosely(name): name for name in types}

    def kind_of(name: str) -> str:
        return KINDS[types.get(wanted.get(loosely(name), ""), "VARCHAR")]

    hints = Hints(
        encoding_advice='Save it again as "CSV UTF-8", since dbt reads no other encoding.'
    )
    with connect() as database, TemporaryDirectory() as folder:
        files = data_files(path, Path(folder))
        Reader(database, Path(folder), kind_of).read("seed", files, path.name, hints)
        present = {
            loosely(name): name for name in database.table("seed").columns if name != FILE_NUMBER
        }
        _check_extra_columns(path, present, wanted)
        cells = [
            f"{identifier(present[key]) if key in present else 'null'}::{types[name]}"
            for key, name in wanted.items()
        ]
        rows = database.sql(f"select {', '.join(cells)} from seed").fetchall()
    return [dict(zip(types, row, strict=True)) for row in rows if row.count(None) < len(row)]


def _check_extra_columns(path: Path, present: dict[str, str], wanted: dict[str, str]) -> None:
    """A column of notes is passed over, but a misspelt one would silently lose its values."""
    if not present.keys() & wanted.keys():
        raise DataError(f"{path.name} has none of its columns: {', '.join(wanted.values())}.")
    for extra in sorted(present.keys() - wanted.keys()):
        for absent in sorted(wanted.keys() - present.keys()):
            is_part = len(extra) > 2 and (extra in absent or absent in extra)
            if is_part or SequenceMatcher(None, extra, absent).ratio() >= ALIKE:
                raise DataError(
                    f"{path.name}: unknown column {present[extra]!r}. Did you mean"
                    f" {wanted[absent]!r}? If it is only a note, give it another name."
                )
