"""The seeds that steer liftmart. They are read as files, so they hold under `dbt run` alone."""

import math
from pathlib import Path
from typing import Any

from liftmart.errors import DataError, nearest
from liftmart.loading.small_tables import read_small_table
from liftmart.release import package_folder

OVERRIDES, CLOSURES = "liftmart_checks.csv", "liftmart_closures.csv"
COSTS = "liftmart_action_costs.csv"
CHECK_TYPES = {
    "check_name": "VARCHAR",
    "warn_above": "DOUBLE",
    "fail_above": "DOUBLE",
    "severity": "VARCHAR",
}
CLOSURE_TYPES = {"first_day": "DATE", "last_day": "DATE"}
COST_KEYS = ("analysis_name", "action", "outcome")
COST_TYPES = dict.fromkeys(COST_KEYS, "VARCHAR") | dict.fromkeys(
    ("cost_per_taker", "fixed_cost", "margin_rate"), "DOUBLE"
)
TYPES = {OVERRIDES: CHECK_TYPES, CLOSURES: CLOSURE_TYPES, COSTS: COST_TYPES}
SEVERITIES = ("off", "warn", "block")


def _users_rows(folders: list[Path], name: str) -> list[dict[str, Any]]:
    return [
        row
        for folder in folders
        for path in sorted(folder.rglob(name))
        for row in read_small_table(path, TYPES[name])
    ]


def check_settings(seed_folders: list[Path]) -> list[dict[str, Any]]:
    """The defaults, with each cell that the user's seed fills put in their place."""
    defaults = read_small_table(
        package_folder() / "seeds" / "liftmart_default_checks.csv", CHECK_TYPES
    )
    settings = {row["check_name"]: row for row in defaults}
    for row in _users_rows(seed_folders, OVERRIDES):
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
    for setting in settings.values():
        if setting["severity"] == "block" and setting["fail_above"] is None:
            setting["fail_above"] = setting["warn_above"]
    return list(settings.values())


def closures(seed_folders: list[Path]) -> list[dict[str, Any]]:
    rows = _users_rows(seed_folders, CLOSURES)
    for row in rows:
        if not (row["first_day"] and row["last_day"] and row["first_day"] <= row["last_day"]):
            raise DataError(
                f"{CLOSURES}: each row needs a first_day, and a last_day that is not before it."
            )
    return sorted(rows, key=lambda row: (row["first_day"], row["last_day"]))


def action_costs(seed_folders: list[Path]) -> list[dict[str, Any]]:
    rows, seen = _users_rows(seed_folders, COSTS), set()
    for row in rows:
        key = tuple(row[name] for name in COST_KEYS)
        which = f"{COSTS}: the row for {', '.join(filter(None, key)) or 'every action'}"
        if key in seen:
            raise DataError(f"{which} is there twice.")
        seen.add(key)
        if not all(0 <= (row[name] or 0) < math.inf for name in ("cost_per_taker", "fixed_cost")):
            raise DataError(f"{which} has a cost that is negative or not a number.")
        if row["margin_rate"] is not None and not 0 < row["margin_rate"] <= 1:
            raise DataError(f"{which} needs a margin_rate above 0 and at most 1, such as 0.3.")
    return rows
