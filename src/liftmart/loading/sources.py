"""Hashes of a load's files and of its rows, by which the same load is known again."""

import hashlib

from duckdb import DuckDBPyConnection

from liftmart.errors import DataError
from liftmart.loading.files import DataFile
from liftmart.loading.request import Request


def source_hash(request: Request, files: list[DataFile], n_rows: list[int]) -> str:
    """Raises if two of the files are copies. Another sheet or filter is another source."""
    whole, names = hashlib.sha256(), dict[object, str]()
    for file, size in zip(files, n_rows, strict=True):
        with file.path.open("rb") as opened:
            content = hashlib.file_digest(opened, "sha256").digest()
        whole.update(content)
        # A folder such as day=3 holds a column, so equal files in two of them are not copies.
        first = names.setdefault((content, *file.keys.values()), file.name)
        if size and first != file.name and request.overlap != "both":
            raise DataError(
                f"{file.name} is a copy of {first}; loading both would count its rows twice."
            )
        whole.update(repr(file.keys).encode() if file.keys else b"")
    whole.update("".join(filter(None, (request.hints.sheet, request.where))).encode())
    return whole.hexdigest()[:16]


def rows_hash(database: DuckDBPyConnection, rows: str) -> tuple[int, str]:
    """Their count too. A sum ignores the order of the rows, and adds up over appended files."""
    query = f"select count(*), coalesce(sum(hash(row_of_file)), 0) from {rows} as row_of_file"
    ((n_rows, total),) = database.sql(query).fetchall()
    return n_rows, f"{total % 2**64:016x}"
