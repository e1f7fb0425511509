"""The time zone written after a time of day, such as +0200, CET or Europe/Paris."""

import re
from functools import cache
from zoneinfo import available_timezones

from liftmart.loading.spellings import text

# The date and time, and then whatever follows.
SPLIT = r"^(.*?\d:\d\d(?::\d\d(?:[.,]\d+)?)?(?:\s*[AaPp]\.?[Mm]\b\.?)?)\s*(.*)$"
PLAIN = r"[^:]*(:\d\d){0,2}"  # has no zone, which is quick to see
OFFSET = re.compile(r"(?:UTC|GMT)?\s*([-+])(\d\d?):?(\d\d)?(?:\s*[A-Z(\[].*)?")
HOURS = {
    **dict.fromkeys(("", "Z", "UTC", "GMT", "WET"), 0),
    **{"WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "MSK": 3, "SAST": 2},
    **{"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "HST": -10},
    **{"SGT": 8, "HKT": 8, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13},
}
# Each names several zones, unless the column also has its other season.
SEASONS = {"BST": ("GMT", 1), "CST": ("CDT", -6)}


@cache
def _regions() -> set[str]:
    return {name for name in available_timezones() if "/" in name}


def zone_of(cell: str) -> str:
    return f"regexp_extract({cell}, {text(SPLIT)}, 2)"


def without_zone(cell: str) -> str:
    return rf"regexp_replace({cell}, {text(SPLIT)}, '\1')"


def in_utc(zone: str, others: list[str]) -> str | None:
    """SQL that moves {}, a time in this zone that was read as UTC. None if the zone is unclear."""
    hours: float | None = HOURS.get(zone.upper())
    if zone in SEASONS and SEASONS[zone][0] in others:
        hours = SEASONS[zone][1]
    if offset := OFFSET.fullmatch(zone):
        hours = (int(offset[2]) + int(offset[3] or 0) / 60) * int(f"{offset[1]}1")
    if hours is not None:
        return f"{{}} - to_minutes({round(60 * hours)})"
    return f"timezone({text(zone)}, ({{}})::timestamp)" if zone in _regions() else None
