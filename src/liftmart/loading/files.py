"""Which files a path stands for. Every one is read or the load is refused: none is passed over."""

import re
import tempfile
import zipfile
import zlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

from liftmart.errors import DataError
from liftmart.loading.table_folders import current_rows, kind_of_table

TEXT = re.compile(r".*\.(csv|tsv|txt|psv|tab)(\.(gz|bz2|xz|zst))?|part-.*\.(gz|bz2|zst)", re.I)
WORKBOOKS = (".xlsx", ".xlsm")
# What people and programs leave beside data.
NO_DATA = re.compile(
    r"(readme|licen[sc]e|manifest|schema|metadata)(\.(txt|json|ya?ml))?|"
    r".*\.(md|pdf|crc|md5|sha\d+|png|jpe?g|docx?|log|py|sql)"
    r"|thumbs\.db|desktop\.ini|~\$.*",
    re.I,
)
UNREAD = re.compile(
    r".*\.(xls|xlsb|ods|numbers|dta|sav|json|jsonl|ndjson|orc|avro|pdf|tar|7z)", re.I
)
# In these, a log says which files and rows are live.
TABLE_LOGS = {
    "_delta_log": "a Delta table",
    "metadata/*.metadata.json*": "an Iceberg table",
    ".hoodie": "a Hudi table",
    "_spark_metadata": "a Spark stream's table",
}
NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class DataFile:
    path: Path
    name: str  # as the user knows it
    keys: dict[str, str | None]  # from folders such as region=north, below the one that was named
    notes: tuple[str, ...] = ()

    @cached_property
    def is_parquet(self) -> bool:
        return _is_parquet(self.path)

    @property
    def is_workbook(self) -> bool:
        return self.path.suffix.lower() in WORKBOOKS


def _is_parquet(path: Path) -> bool:
    with path.open("rb") as opened:
        return opened.read(4) == b"PAR1"


def check_exists(path: Path) -> None:
    if not path.exists():
        raise DataError(f"There is no file {path}.")


def data_files(path: Path, scratch: Path) -> list[DataFile]:
    check_exists(path)
    if kind_of_table(path):
        return _below(path, path.name, {}, scratch)
    if UNREAD.fullmatch(path.name) and path.is_file():
        raise DataError(
            f"liftmart does not read {path.suffix} files. Save {path.name} as CSV, Parquet"
            " or .xlsx."
        )
    if path.is_file() and path.suffix.lower() != ".zip":
        return [DataFile(path, path.name, {})]
    for folder in path.resolve().parents if path.is_dir() else []:
        _check_is_no_table(folder, path.name)
    files = _below(path, path.name, {}, scratch)
    if not files:
        raise DataError(f"{path.name} holds no CSV, Parquet or .xlsx files.")
    if len({file.is_parquet for file in files}) > 1:
        raise DataError(f"{path.name} must hold Parquet files or CSV files, and not both.")
    for file in files:
        if file.keys.keys() != files[0].keys.keys():
            raise DataError(
                f"{file.name} and {files[0].name} are not in the same key=value folders, so only"
                " one would have those columns. Load them one at a time."
            )
    return files


def _check_is_no_table(folder: Path, name: str) -> None:
    for pattern, kind in TABLE_LOGS.items():
        if any(folder.glob(pattern)):
            remedy = "Export the table's current rows as Parquet or CSV, and load that."
            raise DataError(
                f"{name} holds files of {kind}, which keep deleted and replaced rows too. "
                + (f"Load the whole table: {folder}" if kind_of_table(folder) else remedy)
            )


def _below(path: Path, name: str, keys: dict[str, str | None], scratch: Path) -> list[DataFile]:
    if path.is_file() and path.suffix.lower() == ".zip":
        path = _unzipped(path, scratch)
    if kind_of_table(path):
        file, notes = current_rows(path, name, scratch)
        return [DataFile(file, name, keys, tuple(notes))]
    if path.is_file():
        if TEXT.fullmatch(path.name) or path.suffix.lower() in WORKBOOKS or _is_parquet(path):
            return [DataFile(path, name, keys)]
        raise DataError(
            f"{name} is not a CSV, Parquet or .xlsx file, and leaving it out could lose rows. Move"
            " it out of the folder, or give it the ending that it should have."
        )
    _check_is_no_table(path, name)
    files = []
    for child in sorted(path.iterdir()):
        key, is_key, value = map(
            unquote, child.name.partition("=") if child.is_dir() else ("",) * 3
        )
        is_hidden = child.name[0] == "." or (child.name[0] == "_" and not is_key)
        if not (is_hidden or (child.is_file() and NO_DATA.fullmatch(child.name))):
            more = {key: None if value == NULL_PARTITION else value} if is_key else {}
            files += _below(child, f"{name}/{child.name}", keys | more, scratch)
    return files


def _unzipped(path: Path, scratch: Path) -> Path:
    folder = Path(tempfile.mkdtemp(dir=scratch))
    try:
        with zipfile.ZipFile(path) as archive:
            archive.extractall(folder)
    except (zipfile.BadZipFile, RuntimeError, NotImplementedError, zlib.error) as error:
        raise DataError(f"{path.name} can't be unzipped: {error}.") from None
    return folder
