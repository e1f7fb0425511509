"""Folders in the warehouse's storage, local or not."""

from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from pyarrow import ArrowException, fs


def local_path(location: str) -> Path | None:
    """Hadoop writes these without escapes."""
    is_local = location.startswith(("file:", "/"))
    return Path("/", location.removeprefix("file:").lstrip("/")) if is_local else None


def resolve(location: str) -> tuple[fs.FileSystem, str]:
    if local := local_path(location):
        return fs.LocalFileSystem(), str(local)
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


def read_text(location: str) -> str | None:
    system, path = resolve(location)
    try:
        with system.open_input_stream(path) as file:
            return str(file.read().decode())
    except FileNotFoundError:
        return None


def write_text(location: str, name: str, text: str) -> None:
    system, path = resolve(location)
    system.create_dir(path)
    with system.open_output_stream(f"{path}/_incoming") as file:
        file.write(text.encode())
    system.move(f"{path}/_incoming", f"{path}/{name}")


def remove_file(location: str) -> None:
    system, path = resolve(location)
    system.delete_file(path)


def stamps(uris: list[str]) -> dict[str, tuple[int | None, int | None]]:
    """The size of each file that Spark lists, and when it was last written."""
    places = {uri: unquote(uri).rpartition("/") for uri in sorted(uris)}
    found = {}
    for folder in {folder for folder, _, _ in places.values()}:
        with suppress(OSError, ArrowException):  # only Spark may be able to reach a user's table
            system, path = resolve(folder)
            for info in system.get_file_info(fs.FileSelector(path)):
                found[folder, info.base_name] = info.size, info.mtime_ns
    return {
        uri: found.get((folder, name), (None, None)) for uri, (folder, _, name) in places.items()
    }
