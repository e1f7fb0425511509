"""Folders in the warehouse's storage, local or not."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from urllib.parse import unquote

from pyarrow import ArrowException, fs

from liftmart.s3 import S3_SCHEMES, Setting, is_encrypted_by_spark, s3_system

PLACE = re.compile(r"(?P<root>(?P<scheme>\w+)://(?P<bucket>[^/]*))/?(?P<path>.*)", re.DOTALL)
LOCAL = re.compile(r"file:|[/\\]|[A-Za-z]:[/\\]")
OBJECT_STORES = ("s3", "gcs", "abfs")  # where a file appears whole, and folders are only prefixes

_hadoop: list[Setting] = [lambda _: None]


def use_settings(setting: Setting) -> None:
    """From now on, reach storage as the Spark does whose Hadoop settings these are."""
    _hadoop[0] = setting
    _system.cache_clear()


def local_path(location: str) -> Path | None:
    """Hadoop writes these without escapes, and puts a slash before a drive's letter."""
    if not LOCAL.match(location):
        return None
    return Path(re.sub(r"^file:(?://(?:localhost)?(?=/))?(?:/(?=[A-Za-z]:))?", "", location))


def location_of(path: Path) -> str:
    """As Hadoop writes it."""
    return "file:" + "/" * (not path.as_posix().startswith("/")) + path.as_posix()


@cache
def _system(root: str, scheme: str, bucket: str) -> tuple[fs.FileSystem, str]:
    if scheme in S3_SCHEMES:
        return s3_system(bucket, _hadoop[0]), bucket
    system, path = fs.FileSystem.from_uri(f"{root}/")
    return system, path.rstrip("/")


def _resolve(
    location: str, find: Callable[[str, str, str], tuple[fs.FileSystem, str]]
) -> tuple[fs.FileSystem, str]:
    if local := local_path(location):
        return fs.LocalFileSystem(), local.as_posix()
    if not (place := PLACE.fullmatch(location)):
        return tuple(fs.FileSystem.from_uri(location))
    system, start = find(place["root"], place["scheme"], place["bucket"])
    return system, f"{start}/{place['path']}".rstrip("/")


def resolve(location: str) -> tuple[fs.FileSystem, str]:
    return _resolve(location, _system)


@dataclass(frozen=True)
class Access:
    """Lets a task resolve locations, though it can't see Spark's settings."""

    systems: dict[str, tuple[fs.FileSystem, str]]

    @classmethod
    def to(cls, locations: Iterable[str]) -> Access:
        places = (PLACE.fullmatch(one) for one in locations if not LOCAL.match(one))
        return cls({p["root"]: _system(p["root"], p["scheme"], p["bucket"]) for p in places if p})

    def resolve(self, location: str) -> tuple[fs.FileSystem, str]:
        return _resolve(location, lambda root, *_: self.systems[root])


def children(location: str) -> list[str]:
    system, path = resolve(location)
    return sorted(
        info.base_name for info in system.get_file_info(fs.FileSelector(path, allow_not_found=True))
    )


def _exists(system: fs.FileSystem, path: str) -> bool:
    """Asking is the one way to tell: each store has its own error for what is absent."""
    return bool(system.get_file_info(path).type != fs.FileType.NotFound)


def remove(location: str) -> None:
    system, path = resolve(location)
    if _exists(system, path):
        with suppress(FileNotFoundError):  # GCS ends by deleting a marker that may not be there
            system.delete_dir(path)


def make_folder(system: fs.FileSystem, path: str) -> None:
    if system.type_name not in OBJECT_STORES:
        system.create_dir(path)


def _write_whole(location: str, name: str, write: Callable[[fs.FileSystem, str], None]) -> None:
    """Nobody sees part of the file. On a disk it has a name that Spark ignores until then."""
    system, path = resolve(location)
    if system.type_name in OBJECT_STORES:
        return write(system, f"{path}/{name}")
    system.create_dir(path)
    write(system, f"{path}/_incoming")
    system.move(f"{path}/_incoming", f"{path}/{name}")


def put(file: str, location: str, name: str) -> None:
    """Copy a local file in."""
    _write_whole(
        location, name, lambda system, path: fs.copy_files(file, path, fs.LocalFileSystem(), system)
    )


def read_text(location: str) -> str | None:
    system, path = resolve(location)
    if not _exists(system, path):
        return None
    with system.open_input_stream(path) as file:
        return str(file.read().decode())


def write_text(location: str, name: str, text: str) -> None:
    def write(system: fs.FileSystem, path: str) -> None:
        with system.open_output_stream(path) as file:
            file.write(text.encode())

    _write_whole(location, name, write)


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


def is_encrypted(location: str) -> bool:
    place = PLACE.fullmatch(location)
    is_s3 = place is not None and place["scheme"] in S3_SCHEMES
    return bool(place and is_s3 and is_encrypted_by_spark(place["bucket"], _hadoop[0]))


def is_direct(location: str) -> bool:
    """Whether rows may go around Spark. Other stores have settings that we don't pass on."""
    if LOCAL.match(location):
        return True
    return location.partition(":")[0] in S3_SCHEMES and not is_encrypted(location)
