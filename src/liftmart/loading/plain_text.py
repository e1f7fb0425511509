"""Any text file or sheet as UTF-8 with one kind of line ending, which is all that DuckDB reads."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pyarrow as pa

from liftmart.errors import DataError
from liftmart.loading.files import DataFile
from liftmart.loading.hints import Hints
from liftmart.loading.workbook import write_sheet

OPENERS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda path, _: pa.input_stream(path),
}
CHUNK_CHARACTERS = 2**22
BLANK_LINE = re.compile(r"\n[ \t\x1a]+(?=\n|\Z)")


def write_plain_text(file: DataFile, hints: Hints, out: Path) -> None:
    with out.open("w", encoding="utf-8", newline="") as plain:
        if file.is_workbook:
            return write_sheet(file, hints, plain)
        try:
            with OPENERS.get(file.path.suffix.lower(), open)(file.path, "rb") as raw:
                text = io.TextIOWrapper(raw, hints.encoding or "utf-8")
                while chunk := text.read(CHUNK_CHARACTERS) + text.readline():
                    if "\0" in chunk:
                        raise UnicodeError
                    plain.write(BLANK_LINE.sub("\n", "\n" + chunk.lstrip("\ufeff"))[1:])
        except UnicodeError:
            if zipfile.is_zipfile(file.path):
                raise DataError(
                    f"{file.name} is not text. End its name in .xlsx or .zip."
                ) from None
            raise DataError(
                f"{file.name} is not {hints.encoding or 'UTF-8'} text. {hints.encoding_advice}"
            ) from None
        except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
            raise DataError(f"{file.name} can't be read: {error}.") from None
