"""One type for a column that has several, in the files of a folder or in a table and a new file."""

import re
from collections.abc import Callable

from duckdb import DuckDBPyConnection

from liftmart.errors import DataError
from liftmart.loading.spellings import identifier

WHOLE = re.compile(r"U?(TINY|SMALL|BIG|HUGE)?INT(EGER)?")
NUMBER = re.compile(rf"{WHOLE.pattern}|FLOAT|DOUBLE|DECIMAL\(.*\)")
TIME = re.compile(r"DATE|TIMESTAMP[^\[]*")
EXACT_BELOW = {"FLOAT": 2**24, "DOUBLE": 2**53}


def types_of(database: DuckDBPyConnection, source: str) -> dict[str, str]:
    return {name: kind for name, kind, *_ in database.sql(f"describe from {source}").fetchall()}


def any_row(database: DuckDBPyConnection, source: str, condition: str) -> bool:
    return bool(database.sql(f"select 1 from {source} where {condition} limit 1").fetchall())


def check_ids_are_exact(database: DuckDBPyConnection, source: str, name: str, label: str) -> None:
    limit = EXACT_BELOW.get(types_of(database, source)[name])
    cell = identifier(name)
    if limit and any_row(database, source, f"isfinite({cell}) and abs({cell}) >= {limit}"):
        raise DataError(
            f"{label}: the ids in column {name!r} are stored as floating-point numbers, which have"
            " lost their last digits, so different ids would merge. Export the column as text."
        )


def aligned(
    database: DuckDBPyConnection, sources: dict[str, str], is_id: Callable[[str], bool]
) -> list[str]:
    """A query for each labelled source, in which each column has the same type as in the rest."""
    columns: dict[str, list[tuple[str, str, str]]] = {}
    for label, source in sources.items():
        for name, kind in types_of(database, source).items():
            columns.setdefault(name.lower(), []).append((label, name, kind))
    selected: dict[str, list[str]] = {label: [] for label in sources}
    for places in columns.values():
        shown, common = places[0][1], _common_type(database, sources, places, is_id(places[0][1]))
        for label, name, kind in places:
            cell = identifier(name)
            if kind in EXACT_BELOW and common not in EXACT_BELOW:
                cell = f"if(isnan({cell}), null, {cell})"
            if NUMBER.fullmatch(kind) and common == "VARCHAR":
                cell = rf"regexp_replace({cell}::varchar, '\.0+$', '')"
            selected[label].append(f"{cell}::{common} as {identifier(shown)}")
    return [f"select {', '.join(selected[label])} from {sources[label]}" for label in sources]


def _common_type(
    database: DuckDBPyConnection,
    sources: dict[str, str],
    places: list[tuple[str, str, str]],
    is_id: bool,
) -> str:
    def has(label: str, name: str, condition: str) -> bool:
        return any_row(database, sources[label], condition.format(identifier(name)))

    if len({kind for _, _, kind in places}) > 1:  # an empty column takes any type
        places = [place for place in places if has(*place[:2], "{} is not null")] or places[:1]
    kinds = {kind for _, _, kind in places}
    if len(kinds) == 1:
        return kinds.pop()
    if all(TIME.fullmatch(kind) for kind in kinds):
        return "TIMESTAMP WITH TIME ZONE"
    numbers = all(NUMBER.fullmatch(kind) for kind in kinds)
    is_long = any(
        WHOLE.fullmatch(kind) and has(label, name, f"abs({{}}) >= {2**53}")
        for label, name, kind in places
    )
    for label, name, _ in places if is_id or is_long else []:
        check_ids_are_exact(database, sources[label], name, label)
    if numbers:
        fractions = any(
            not WHOLE.fullmatch(kind) and has(label, name, "not isnan({0}) and {0} % 1 != 0")
            for label, name, kind in places
        )
        is_whole = all(map(WHOLE.fullmatch, kinds)) or WHOLE.fullmatch(places[0][2]) or is_long
        if is_whole and not fractions:
            return "BIGINT"
        if not is_long:
            return "DOUBLE"
    # A code may have had only digits so far.
    if all(kind == "VARCHAR" or (NUMBER if is_id else WHOLE).fullmatch(kind) for kind in kinds):
        return "VARCHAR"
    if all(kind.startswith("STRUCT") for kind in kinds):  # nested exports gain fields over time
        either = " union all ".join(f"select null::{kind} as value" for kind in sorted(kinds))
        return types_of(database, f"({either})")["value"]
    (first, name, kind), (second, _, other) = (
        places[0],
        next(p for p in places if p[2] != places[0][2]),
    )
    raise DataError(
        f"Column {name!r} is {kind.lower()} in {first} but {other.lower()} in {second}. Convert it"
        " with --derive, or load all the files together as CSV from one folder."
    )
