"""Hashes of everything that decides a run's result, so that an unchanged run is never repeated."""

import hashlib
import re
from functools import cache
from pathlib import Path

from pyspark.sql import SparkSession
from pyspark.sql import functions as F

import liftmart
from liftmart.packing.columns import Table
from liftmart.warehouse import storage

# `liftmart load` names each file after its source, its rows and its size, so that it need not be
# read again. The first releases left the size out.
LOADED_FILE = re.compile(
    r"loaded-(?P<source>[0-9a-f]{16})-(?P<rows>[0-9a-f]{16})(-(?P<size>[0-9]+))?\.parquet$"
)


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def package_folder() -> Path:
    """The dbt package: inside the wheel, or the root of a checkout."""
    library = Path(liftmart.__file__).parent
    return library / "dbt_package" if (library / "dbt_package").exists() else library.parents[1]


@cache
def code_version() -> str:
    library, package = Path(liftmart.__file__).parent, package_folder()
    files = [
        path
        for path in library.rglob("*.py")
        if "dbt_package" not in path.relative_to(library).parts
    ]
    files += [path for folder in ("models", "macros") for path in (package / folder).rglob("*.sql")]
    return f"{liftmart.__version__}+{digest(sorted(path.read_bytes() for path in files))[:8]}"


def is_this_package(folder: Path) -> bool:
    """Whether a dbt package has the models and macros that go with this library."""

    def contents(root: Path) -> dict[Path, str]:
        patterns = ("models/**/*.sql", "macros/**/*.sql", "python_models/*.py")
        paths = [path for pattern in patterns for path in root.glob(pattern)]
        return {path.relative_to(root): path.read_text() for path in paths}

    return contents(folder) == contents(package_folder())


def table_fingerprint(spark: SparkSession, relation: str) -> str:
    """Depends on the rows, not on their order or their files."""
    frame = spark.table(relation)
    loaded = [
        match
        if (match := LOADED_FILE.search(name)) and match["size"] in (None, str(size))
        else None
        for name, (size, _) in storage.stamps(frame.inputFiles()).items()
    ]
    if loaded and all(loaded) and spark.catalog.getTable(relation).tableType != "VIEW":
        rows: object = sum(int(match["rows"], 16) for match in loaded if match) % 2**64
    else:
        rows = tuple(
            frame.select(
                F.count("*"), F.sum(Table(frame).content_hash().cast("decimal(38,0)"))
            ).collect()[0]
        )
    return digest(frame.dtypes, rows)
