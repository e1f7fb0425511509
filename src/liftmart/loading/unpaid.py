"""Exports list failed and cancelled orders with their amounts, which are no spend."""

import re

from duckdb import DuckDBPyConnection

from liftmart.errors import DataError
from liftmart.loading.mixed_types import NUMBER, TIME, types_of
from liftmart.loading.request import Request
from liftmart.loading.spellings import identifier, text
from liftmart.text import loosely

FAILED = "failed|failure|cancell?ed|voided|declined|chargeback|charged back"
# These say so only in a column that is named as a status.
DOUBTFUL = (
    "fail|cancel|void|denied|rejected|blocked|expired|abandoned|unpaid|not[ _]paid|incomplete"
    "|uncaptured|uncollectible|draft|trash|requires_payment_method"
)
REFUNDED = "(wc-|fully[ _])?(refunded|returned)"
STATUS = re.compile(".*(status|state|result|outcome).*")
OF_SOMETHING_ELSE = re.compile(".*(subscri|member|account|customer|loyalty|mail|sms|coupon).*")
UNPAID_IF_SET = re.compile("(is)?(cancell?ed|voided|failed)(at|on|date)?")
UNPAID_IF_FALSE = re.compile("(is)?(paid|captured|success(ful)?)")
NO = "('false', 'f', 'no', 'n')"
FEW_VALUES, HEAD_ROWS, LISTED = 12, 10_000, 8


def check_all_are_paid(database: DuckDBPyConnection, rows: str, request: Request) -> None:
    """A value that --where spells out is wanted, as is everything if it ends in `true`."""
    where, types = request.where or "", types_of(database, rows)
    if re.search(r"(^|\band\b)\s*true\s*$", where, re.I) or not NUMBER.fullmatch(types["amount"]):
        return
    for name, condition in _signs(database, rows, types, request).items():
        cell = identifier(name)
        found = database.sql(
            f"select {cell}::varchar, count(*), sum(amount) from {rows} where amount > 0 and"
            f" {condition} and not contains({text(where)}, '''' || {cell} || '''') group by all"
            " order by 2 desc, 1"
        ).fetchall()
        # Where refunds have lines of their own, a refunded order's line is rightly there.
        refunded = [row for row in found if re.fullmatch(REFUNDED, row[0].lower())]
        if refunded and 2 * _refunds(database, rows) >= sum(row[2] for row in refunded):
            found = [row for row in found if row not in refunded]
        if found:
            values = [row[0] for row in found[:LISTED]]
            kept = f"coalesce({cell}::varchar, '') not in ({', '.join(map(text, values))})"
            kept = f"{cell} is null" if TIME.fullmatch(types[name]) else kept
            kept = f"({where}) and {kept}" if where else kept
            option = '"' + re.sub(r'["$`\\]', r"\\\g<0>", kept) + '"'
            keep_all = "end --where with: and true" if where else "add --where true"
            raise DataError(
                f"{request.path.name}: the column {name!r} is {' or '.join(map(repr, values))} in"
                f" {sum(row[1] for row in found):,} rows that have an amount, so money that the"
                " business did not keep would count as spend. Leave them out with"
                f" --where {option}. To keep them, {keep_all}"
            )


def _refunds(database: DuckDBPyConnection, rows: str) -> float:
    query = f"select coalesce(-sum(amount), 0) from {rows} where amount < 0"
    return float(database.sql(query).fetchall()[0][0])


def _signs(
    database: DuckDBPyConnection, rows: str, types: dict[str, str], request: Request
) -> dict[str, str]:
    """For each column that could say so, when a row is unpaid. The likeliest come first."""
    texts = [
        name
        for name, kind in types.items()
        if kind == "VARCHAR"
        and not (request.standard_kind(name) or OF_SOMETHING_ELSE.fullmatch(loosely(name)))
    ]

    def has_word(name: str, words: str) -> str:
        pattern = f"(.*[^a-z])?({words})([^a-z].*)?|{REFUNDED}"
        return f"regexp_full_match(lower({identifier(name)}), {text(pattern)})"

    signs = {n: has_word(n, f"{FAILED}|{DOUBTFUL}") for n in texts if STATUS.fullmatch(loosely(n))}
    for name in (name for name in types if not request.filters_on(name)):
        value = f"lower({identifier(name)}::varchar)"
        is_no = f"({value} in {NO} or regexp_full_match({value}, '[-0:. ]+'))"
        if UNPAID_IF_SET.fullmatch(loosely(name)):
            signs[name] = f"not {is_no}"
        elif UNPAID_IF_FALSE.fullmatch(loosely(name)):
            signs[name] = is_no
    # Any text with few values may be a status, whatever it is called.
    counts = ", ".join(["count(*)", *(f"count(distinct {identifier(name)})" for name in texts)])
    ((_, *sizes),) = database.sql(
        f"select {counts} from (from {rows} limit {HEAD_ROWS})"
    ).fetchall()
    for name, size in zip(texts, sizes, strict=True):
        if size <= FEW_VALUES:
            signs.setdefault(
                name, f"regexp_full_match(lower({identifier(name)}), '{FAILED}|{REFUNDED}')"
            )
    return signs
