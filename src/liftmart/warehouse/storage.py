"""Folders in the warehouse's storage, local or not."""

from contextlib import suppress

from pyarrow import fs


def resolve(location: str) -> tuple[fs.FileSystem, str]:
    if location.startswith(("file:", "/")):  # Hadoop writes these without escapes
        return fs.LocalFileSystem(), "/" + location.removeprefix("file:").lstrip("/")
    system, path = fs.FileSystem.from_uri(location.replace("s3a://", "s3://", 1))
    return system, path


def children(location: str) -> list[str]:
    system, path = resolve(location)
    return sorted(
        info.base_name for info in system.get_file_info(fs.FileSelector(path, allow_not_found=True))
    )


def remove(location: str) -> None:
    system, path = resolve(location)
    with suppress(FileNotFoundError):
        system.delete_dir(path)


def put(file: str, location: str, name: str) -> None:
    """Copy a local file in, under a name that Spark ignores until the copy is whole."""
    system, path = resolve(location)
    system.create_dir(path)
    fs.copy_files(file, f"{path}/_incoming", fs.LocalFileSystem(), system)
    system.move(f"{path}/_incoming", f"{path}/{name}")
