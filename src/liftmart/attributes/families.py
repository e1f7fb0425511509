"""Which raw column each name in `tokens` means."""

from collections.abc import Mapping
from typing import NamedTuple

from liftmart.errors import SpecError, nearest
from liftmart.loading.raw_tables import REQUIRED_COLUMNS


class Family(NamedTuple):
    name: str
    source: str  # the raw table; EVERYONE's is empty
    column: str
    vectors_id: str = ""  # a hash of all that decides its vectors


EVERYONE = Family("", "", "")  # has a row for each known customer, and no tokens


def split_family(name: str) -> tuple[str | None, str]:
    table, _, column = name.lower().partition(".")
    return (table, column) if column and table in REQUIRED_COLUMNS else (None, name.lower())


def resolve_family(name: str, columns: Mapping[str, list[str]]) -> Family:
    """`columns` are those of each raw table that there is."""
    table, column = split_family(name)
    if column in ("customer_id", "occurred_at", "valid_from"):
        raise SpecError(f"tokens: {name!r} tells nothing about anyone else, so it can't be one.")
    found = [
        Family(name, source, spelled)
        for source, names in columns.items()
        for spelled in names
        if spelled.lower() == column and table in (None, source)
    ]
    if len(found) > 1:
        choices = " or ".join(f"{family.source}.{column}" for family in found)
        raise SpecError(f"tokens: {name!r} is in more than one table. Write {choices}.")
    if not found:
        known = [spelled for names in columns.values() for spelled in names]
        raise SpecError(
            f"tokens: {name!r} is no column of {', '.join(columns) or 'any loaded raw table'}."
            + nearest(column, known)
        )
    return found[0]
