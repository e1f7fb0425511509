"""The seeds that steer the checks. They are read as files, so they hold under `dbt run` alone."""

import math
from pathlib import Path
from typing import Any

from liftmart.errors import DataError, nearest
from liftmart.loading.reader import read_small_table
from liftmart.warehouse.fingerprints import package_folder

OVERRIDES, CLOSURES = "liftmart_checks.csv", "liftmart_closures.csv"
CHECK_TYPES = {
    "check_name": "VARCHAR",
    "warn_above": "DOUBLE",
    "fail_above": "DOUBLE",
    "severity": "VARCHAR",
}
CLOSURE_TYPES = {"first_day": "DATE", "last_day": "DATE"}
SEVERITIES = ("off", "warn", "block")


def _users_rows(folders: list[Path], name: str, types: dict[str, str]) -> list[dict[str, Any]]:
    return [
        row
        for folder in folders
        for path in sorted(folder.rglob(name))
        for row in read_small_table(path, types)
    ]


def check_settings(seed_folders: list[Path]) -> list[dict[str, Any]]:
    """The defaults, with each cell that the user's seed fills put in their place."""
    defaults = read_small_table(
        package_folder() / "seeds" / "liftmart_default_checks.csv", CHECK_TYPES
    )
    settings = {row["check_name"]: row for row in defaults}
    for row in _users_rows(seed_folders, OVERRIDES, CHECK_TYPES):
        given = {
            key: v.lower() if isinstance(v, str) else v for key, v in row.items() if v is not None
        }
        name = given.get("check_name", "")
        if name not in settings:
            raise DataError(f"{OVERRIDES}: there is no check {name!r}.{nearest(name, settings)}")
        if given.get("severity", "warn") not in SEVERITIES:
            raise DataError(
                f"{OVERRIDES}: the severity of {name} must be one of {', '.join(SEVERITIES)}."
            )
        if not all(math.isfinite(value) for value in given.values() if isinstance(value, float)):
            raise DataError(f"{OVERRIDES}: the thresholds of {name} must be finite numbers.")
        settings[name] |= given
    return list(settings.values())


def closures(seed_folders: list[Path]) -> list[dict[str, Any]]:
    rows = _users_rows(seed_folders, CLOSURES, CLOSURE_TYPES)
    for row in rows:
        if not (row["first_day"] and row["last_day"] and row["first_day"] <= row["last_day"]):
            raise DataError(
                f"{CLOSURES}: each row needs a first_day, and a last_day that is not before it."
            )
    return sorted(rows, key=lambda row: (row["first_day"], row["last_day"]))
