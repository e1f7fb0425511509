"""How shops export orders: one order on several lines, and orders that were never paid."""

import re
from dataclasses import dataclass

from duckdb import DuckDBPyConnection

from liftmart.errors import DataError
from liftmart.loading.mixed_types import NUMBER, types_of
from liftmart.loading.spellings import identifier, text
from liftmart.loading.text_rows import FILE_NUMBER
from liftmart.text import loosely

NEARLY_ALL = 0.9
MIN_ORDERS_WITH_EQUAL_LINES = 5
UNPAID = (
    "(wc-|(payment|order|charge)[ _-]?)?(fail(ed|ure)?|cancell?ed|void(ed)?|declined|denied"
    "|rejected|blocked|expired|abandoned|unpaid|not[ _]paid|incomplete|uncaptured|uncollectible"
    "|(checkout-)?draft|trash|requires_payment_method{refunded})"
)
STATUS_NAME = re.compile(".*(status|state|result|outcome).*")
UNPAID_IF_SET = re.compile("(is)?(cancell?ed|voided|failed)(at|on|date)?")
UNPAID_IF_FALSE = re.compile("(is)?(paid|captured|success(ful)?)")
FEW_VALUES, HEAD_ROWS = 12, 10_000


@dataclass(frozen=True)
class Orders:
    """The lines of a view, grouped by the columns that say which order each is of."""

    database: DuckDBPyConnection
    view: str
    key: list[str]

    @classmethod
    def of(
        cls, database: DuckDBPyConnection, view: str, columns: dict[str, str]
    ) -> "Orders | None":
        """`columns` are the view's, by their standard names."""
        key = ["order_id"] if "order_id" in columns else ["customer_id", "occurred_at"]
        if not columns.keys() >= set(key):
            return None
        return cls(database, view, [identifier(columns[name]) for name in key])

    @property
    def _group(self) -> str:
        return ", ".join([identifier(FILE_NUMBER), *self.key])

    @property
    def _is_known(self) -> str:
        return " and ".join(f"{column} is not null" for column in self.key)

    def _long_orders(self, measures: list[str]) -> str:
        return (
            f"(select {', '.join(measures)} from {self.view} where {self._is_known}"
            f" group by {self._group} having count(*) > 1)"
        )

    def on_one_line(self, names: list[str]) -> list[str]:
        """Those columns that the export fills on only one line of an order."""
        counts = [f"count({identifier(name)}) < count(*)" for name in names]
        (has_blanks,) = self.database.sql(
            f"select 1, {', '.join(counts)} from {self.view}"
        ).fetchall()
        names = [name for name, blank in zip(names, has_blanks[1:], strict=True) if blank]
        if not names:
            return []
        orders = self._long_orders([f"count({identifier(n)}) as n{i}" for i, n in enumerate(names)])
        measures = [f"if(max(n{i}) = 1, avg(n{i}), null)" for i in range(len(names))]
        (shares,) = self.database.sql(f"select {', '.join(measures)} from {orders}").fetchall()
        # A seldom filled column, such as the day of cancelling, goes with one that always is.
        is_the_habit = any(share and share >= NEARLY_ALL for share in shares)
        return [name for name, share in zip(names, shares, strict=True) if share and is_the_habit]

    def replacing(self, names: list[str], value: str) -> str:
        """A query in which these columns are `value`, a window function of {} over `its_order`."""
        cells = [
            f"if({self._is_known}, {value.format(cell)}, {cell}) as {cell}"
            for cell in map(identifier, names)
        ]
        window = f"window its_order as (partition by {self._group})"
        return f"select * replace ({', '.join(cells)}) from {self.view} {window}"

    def check_total_is_not_repeated(self, source_name: str) -> None:
        """Equal lines alone could be a price list, so the column's own name must say so too."""
        if not re.search("total|order", source_name, re.I) or re.search(
            "line|item", source_name, re.I
        ):
            return
        orders = self._long_orders(
            ["min(amount) = max(amount) and count(amount) > 1 as is_equal", "max(amount) as top"]
        )
        ((share, amounts),) = self.database.sql(
            f"select avg(is_equal::int), count(distinct top) from {orders}"
        ).fetchall()
        if amounts >= MIN_ORDERS_WITH_EQUAL_LINES and share >= NEARLY_ALL:
            cell = identifier(source_name)
            raise DataError(
                f"{source_name!r} is the same on every line of an order. If it is the order's"
                " total, it would be counted once for each line, so share it out with --derive"
                f" 'amount={cell} / count(*) over (partition by {', '.join(self.key)})'. If it is"
                f" each line's own, use --derive 'amount={cell}'."
            )


def check_all_are_paid(database: DuckDBPyConnection, view: str, where: str, file: str) -> None:
    """A value that --where spells out is wanted, as is everything if it ends in `true`."""
    if re.search(r"(^|\band\b)\s*true\s*$", where, re.I):
        return
    types = types_of(database, view)
    if not NUMBER.fullmatch(types["amount"]):
        return
    ((has_returns,),) = database.sql(f"select min(amount) < 0 from {view}").fetchall()
    # Where refunds have lines of their own, a refunded order's line is rightly there.
    unpaid = text(UNPAID.format(refunded="" if has_returns else "|(fully[ _])?refunded"))
    for name in _status_columns(database, view, types):
        cell, kept = identifier(name), ""
        if UNPAID_IF_SET.fullmatch(loosely(name)) or UNPAID_IF_FALSE.fullmatch(loosely(name)):
            is_no = f"lower({cell}::varchar) in ('false', 'no', 'n', '0', '0.0')"
            condition = is_no if UNPAID_IF_FALSE.fullmatch(loosely(name)) else f"not {is_no}"
            if loosely(name) in loosely(where):
                continue
        else:
            condition = f"regexp_full_match(lower({cell}), {unpaid})"
            condition += f" and not contains({text(where)}, '''' || {cell} || '''')"
        found = database.sql(
            f"select {cell}::varchar, count(*) from {view} where amount > 0 and {condition}"
            " group by all order by 2 desc, 1"
        ).fetchall()
        if found:
            values = [value for value, _ in found[:5]]
            kept = f"coalesce({cell}::varchar, '') not in ({', '.join(map(text, values))})"
            kept = f"{cell} is null" if len(found) > len(values) else kept
            raise DataError(
                f"{file}: the column {name!r} is {' or '.join(map(repr, values))} in"
                f" {sum(n for _, n in found):,} rows that have an amount, so money that the"
                " business did not keep would count as spend. Leave them out with"
                f' --where "{kept.replace(chr(34), chr(92) + chr(34))}". To keep every row, add'
                " --where true."
            )


def _status_columns(database: DuckDBPyConnection, view: str, types: dict[str, str]) -> list[str]:
    """Any text with few values may be a status, whatever it is called. The likeliest come first."""
    texts = [
        name
        for name, kind in types.items()
        if kind == "VARCHAR" and name not in ("category", "product_id", "order_id", "customer_id")
    ]
    counts = ", ".join(f"count(distinct {identifier(name)})" for name in texts)
    (sizes,) = database.sql(
        f"select count(*), {counts} from (from {view} limit {HEAD_ROWS})"
    ).fetchall()
    named = [name for name in texts if STATUS_NAME.fullmatch(loosely(name))]
    flags = [
        name
        for name in types
        if UNPAID_IF_SET.fullmatch(loosely(name))
        or (UNPAID_IF_FALSE.fullmatch(loosely(name)) and types[name] in ("BOOLEAN", "VARCHAR"))
    ]
    few = [name for name, size in zip(texts, sizes[1:], strict=True) if size <= FEW_VALUES]
    return list(dict.fromkeys(named + flags + few))
