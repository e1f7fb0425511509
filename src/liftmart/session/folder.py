"""The project's folder `warehouse/`, and the files in it that only its owner may read."""

import os
import stat
from contextlib import suppress
from pathlib import Path


def make_private(folder: Path) -> None:
    """Nobody else can then reach anything below it, whatever the modes of the files."""
    mode = folder.stat().st_mode
    if mode & (stat.S_IRWXG | stat.S_IRWXO):
        with suppress(PermissionError):  # someone else's, or a mount that has no modes
            folder.chmod(mode & stat.S_IRWXU)


def warehouse_folder(project: Path) -> Path:
    folder = project.resolve() / "warehouse"
    folder.mkdir(mode=0o700, exist_ok=True)
    make_private(folder)
    return folder


def schema_record(project: Path, target_schema: str) -> Path:
    """Names the schema in which dbt put the marts, which a project may choose for itself."""
    return warehouse_folder(project) / f"{target_schema}.marts"


def write_secret(file: Path, text: str) -> None:
    unfinished = file.with_name(f"{file.name}.{os.getpid()}.new")
    with open(unfinished, "w", opener=lambda path, flags: os.open(path, flags, 0o600)) as opened:
        opened.write(text)
    unfinished.replace(file)
