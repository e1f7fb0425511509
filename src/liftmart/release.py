"""Which code is running: its hash, and the dbt package that goes with it."""

import hashlib
from functools import cache
from importlib.metadata import version
from pathlib import Path

VERSION = version("liftmart")
PACKAGE_CODE = (
    "models/**/*.sql",
    "models/*/*.yml",
    "macros/**/*.sql",
    "python_models/*.py",
    "python_models/*.yml",
)
FORMAT_VERSION = 1  # of what a warehouse stores


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def package_folder() -> Path:
    """The dbt package: inside the wheel, or the root of a checkout."""
    library = Path(__file__).parent
    return library / "dbt_package" if (library / "dbt_package").exists() else library.parents[1]


@cache
def code_version() -> str:
    library, package = Path(__file__).parent, package_folder()
    files = [
        path
        for path in library.rglob("*.py")
        if "dbt_package" not in path.relative_to(library).parts
    ]
    files += [path for pattern in PACKAGE_CODE for path in package.glob(pattern)]
    return f"{VERSION}+{digest(sorted(path.read_bytes() for path in files))[:8]}"


def is_this_package(folder: Path) -> bool:
    """Whether a dbt package has the models and macros that go with this library."""

    def contents(root: Path) -> dict[Path, str]:
        paths = [path for pattern in PACKAGE_CODE for path in root.glob(pattern)]
        return {path.relative_to(root): path.read_text() for path in paths}

    return contents(folder) == contents(package_folder())
