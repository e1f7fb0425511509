"""Exports that give one order several lines."""

import re
from dataclasses import dataclass, replace

from duckdb import DuckDBPyConnection

from liftmart.errors import DataError
from liftmart.loading.mixed_types import types_of
from liftmart.loading.spellings import identifier
from liftmart.loading.text_rows import FILE_NUMBER
from liftmart.text import ID_NAME

NEARLY_ALL = 0.9
HEAD_ROWS = 1_000_000  # enough to show an export's habit
MIN_ORDERS_WITH_EQUAL_LINES = 5
PER_LINE = re.compile(r"line|item|price|unit|quantity|qty|\bover\b", re.IGNORECASE)


@dataclass(frozen=True)
class Orders:
    """The lines of a view, grouped by the columns that say which order each is of."""

    database: DuckDBPyConnection
    view: str
    key: list[str]

    @classmethod
    def of(cls, database: DuckDBPyConnection, view: str, columns: dict[str, str]) -> Orders | None:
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

    def on_one_line(
        self, names: list[str], amount: str | None, is_expected: bool = False
    ) -> list[str]:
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
        query = f"select count(*), {', '.join(measures)} from {orders}"
        ((n_orders, *shares),) = self.database.sql(query).fetchall()
        always = [n for n, share in zip(names, shares, strict=True) if (share or 0) >= NEARLY_ALL]
        # In a few orders, one line's own note or coupon would look the same.
        is_the_habit = (
            len(always) >= 3
            or (amount in always and (n_orders > 1 or is_expected))
            or (always and len(self.key) == 1 and n_orders >= 10)
        )
        # A seldom filled column, such as the day of cancelling, goes with those that always are.
        return [name for name, share in zip(names, shares, strict=True) if share and is_the_habit]

    def replacing(self, names: list[str], value: str) -> str:
        """A query in which these columns are `value`, a window function of {} over `its_order`."""
        cells = [
            f"if({self._is_known}, {value.format(cell)}, {cell}) as {cell}"
            for cell in map(identifier, names)
        ]
        window = f"window its_order as (partition by {self._group})"
        return f"select * replace ({', '.join(cells)}) from {self.view} {window}"

    def check_total_is_not_repeated(self, amount: str) -> None:
        """`amount` is the user's SQL for it. Lines that repeat one another whole show nothing."""
        texts = [
            identifier(name)
            for name, kind in types_of(self.database, self.view).items()
            if kind == "VARCHAR" and (name == "product_id" or not ID_NAME.fullmatch(name))
        ]
        if PER_LINE.search(amount) or not texts:
            return
        item = f"hash({', '.join(texts)})"
        orders = replace(self, view=f"(from {self.view} limit {HEAD_ROWS})")._long_orders(
            [
                "min(amount) = max(amount) and count(amount) > 1 as is_equal",
                f"min({item}) != max({item}) as has_several_items",
                "max(amount) as top",
            ]
        )
        ((share, amounts),) = self.database.sql(
            f"select avg(is_equal::int), count(distinct top) from {orders} where has_several_items"
        ).fetchall()
        if amounts >= MIN_ORDERS_WITH_EQUAL_LINES and share >= NEARLY_ALL:
            raise DataError(
                f"{amount} is the same on every line of an order. If it is the order's total, it"
                " would be counted once for each line, so share it out with --derive"
                f" 'amount=({amount}) / count(*) over (partition by {', '.join(self.key)})'."
                f" If it is each line's own, say so with"
                f" --derive 'amount=({amount}) -- of each line'."
            )
