"""Which files a load came from, so that none is counted twice."""

import hashlib
from pathlib import Path

import pyarrow.parquet as pq

from liftmart.errors import DataError
from liftmart.loading.reader import data_files, has_rows
from liftmart.warehouse import storage
from liftmart.warehouse.fingerprints import LOADED_FILE

SOURCES_KEY = "liftmart_sources"  # in a loaded file's Parquet metadata


def source_hashes(path: Path) -> tuple[str, dict[str, str]]:
    """A hash of the whole file or folder, and the name of each file that has rows, by its own."""
    whole, names = hashlib.sha256(), dict[str, str]()
    for file in data_files(path):
        with file.open("rb") as opened:
            content = hashlib.file_digest(opened, "sha256").digest()
        whole.update(content)
        if has_rows(file):
            name = str(file.relative_to(path.parent))
            # A folder such as day=3 holds a column, so equal files in two of them are not copies.
            keys = [part for part in file.relative_to(path).parts[:-1] if "=" in part]
            own = hashlib.sha256(content + "/".join(keys).encode()).hexdigest()[:16]
            if names.setdefault(own, name) != name:
                raise DataError(
                    f"{name} is a copy of {names[own]}; loading both would count its rows twice."
                )
    return whole.hexdigest()[:16], names


def loaded_hashes(location: str) -> set[str]:
    """Those of everything in a table: its files' sources, and their rows."""
    system, folder = storage.resolve(location)
    hashes: set[str] = set()
    for name in storage.children(location):
        if match := LOADED_FILE.search(name):
            notes = pq.read_metadata(f"{folder}/{name}", filesystem=system).metadata or {}
            hashes |= {*match.groups(), *notes.get(SOURCES_KEY.encode(), b"").decode().split()}
    return hashes
