"""The current rows of a Delta or Iceberg table's folder. Its files hold deleted ones too."""

import re
import tempfile
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from liftmart.errors import DataError, describe

METADATA = re.compile(r"v?(?P<number>\d+)(-[^.]*)?(\.gz)?\.metadata\.json(\.gz)?")


def kind_of_table(path: Path) -> str | None:
    if (path / "_delta_log").is_dir():
        return "Delta"
    is_metadata = path.is_file() and METADATA.fullmatch(path.name)
    return "Iceberg" if is_metadata or any(path.glob("metadata/*.metadata.json*")) else None


def _delta(folder: Path) -> pa.RecordBatchReader:
    from deltalake import DeltaTable, QueryBuilder

    # Its other readers know neither deletion vectors nor renamed columns.
    rows = QueryBuilder().register("source", DeltaTable(folder)).execute("select * from source")
    return pa.RecordBatchReader.from_stream(rows)


def _current_metadata(folder: Path) -> Path:
    """Only its catalog knows for sure, so the folder must leave no doubt."""
    from pyiceberg.table import StaticTable

    files = [file for file in (folder / "metadata").iterdir() if METADATA.fullmatch(file.name)]
    *earlier, last = sorted(files, key=lambda file: int(re.findall(r"\d+", file.name)[0]))
    metadata = StaticTable.from_metadata(str(last)).metadata
    ancestors = {entry.metadata_file.rpartition("/")[2] for entry in metadata.metadata_log}
    for file in earlier:
        if file.name not in ancestors:  # the log is short, so it may just be an old one
            other = StaticTable.from_metadata(str(file)).metadata
            oldest = min((e.timestamp_ms for e in metadata.metadata_log), default=0)
            is_sibling = re.findall(r"\d+", file.name)[0] == re.findall(r"\d+", last.name)[0]
            is_other_table = other.table_uuid != metadata.table_uuid
            if is_sibling or (is_other_table and other.last_updated_ms >= oldest):
                raise DataError(
                    f"Either {last.name} or {file.name} may be the current state of the Iceberg"
                    f" table {folder.name}. Load the file in its folder metadata that your catalog"
                    " names as metadata_location."
                )
    return last


def _iceberg(file: Path) -> pa.RecordBatchReader:
    from pyiceberg.io.pyarrow import PyArrowFileIO
    from pyiceberg.table import StaticTable

    table, folder = StaticTable.from_metadata(str(file)), file.parents[1]
    home = table.location().rstrip("/")

    class WhereItIsNow(PyArrowFileIO):
        """Iceberg names its files in full, and this folder may be a copy."""

        def new_input(self, location: str) -> Any:
            if location.startswith(f"{home}/"):
                location = str(folder / location.removeprefix(f"{home}/"))
            return super().new_input(location)

    table.io = WhereItIsNow()
    return table.scan().to_arrow_batch_reader()


def current_rows(path: Path, name: str, scratch: Path) -> tuple[Path, list[str]]:
    """As one Parquet file, with any notes for the user."""
    kind, file = kind_of_table(path), Path(tempfile.mkdtemp(dir=scratch), "rows.parquet")
    try:
        notes, source = [], path.resolve()
        if kind == "Iceberg" and source.is_dir():
            source = _current_metadata(source)
            if not source.name.startswith("v"):  # so named, the file itself is the commit
                notes.append(
                    f"{name} is read as of its newest metadata file, {source.name}. If a write to"
                    " it has just failed, load the file that your catalog names instead."
                )
        rows = (_delta if kind == "Delta" else _iceberg)(source)
        with pq.ParquetWriter(file, rows.schema, store_schema=False) as writer:
            for batch in rows:
                writer.write(batch)
    except DataError:
        raise
    except Exception as error:  # each library has kinds of its own
        raise DataError(
            f"The {kind} table {name} can't be read: {describe(error)} If Spark can read it, name"
            " it in the spec instead of loading it."
        ) from None
    return file, notes
