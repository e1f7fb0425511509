"""Amounts in several currencies can't be added up."""

import re

from duckdb import DuckDBPyConnection

from liftmart.errors import DataError
from liftmart.loading.mixed_types import types_of
from liftmart.loading.request import Request
from liftmart.loading.spellings import identifier
from liftmart.text import loosely

CURRENCY = re.compile("currency(code)?|ccy")
LISTED = 8


def check_one_currency(database: DuckDBPyConnection, rows: str, request: Request) -> None:
    """An amount that is derived may have been converted, if it is derived from the currency."""
    derived = loosely(request.derived.get("amount", ""))
    for name in types_of(database, rows):
        is_dealt_with = request.filters_on(name) or re.search("currency|ccy|rate|fx", derived)
        if CURRENCY.fullmatch(loosely(name)) and not is_dealt_with:
            code = f"upper({identifier(name)}::varchar)"
            found = database.sql(
                f"select {code} from {rows} where {code} is not null group by all"
                f" order by count(*) desc, 1 limit {LISTED}"
            ).fetchall()
            if len(found) > 1:
                raise DataError(
                    f"{request.path.name}: the column {name!r} has the currencies"
                    f" {', '.join(repr(row[0]) for row in found)}, whose amounts can't be added up."
                    " Keep one with --where, or convert amount with --derive. If amount is in one"
                    f" currency already, add --rename '{name}=paid_in'."
                )
