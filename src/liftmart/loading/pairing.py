"""Pairs the rows of two exports one to one, each as closely as it can be.

So a line that is there twice in both makes two pairs, and one that is there twice in only one
export keeps a copy without a partner.
"""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Any

from duckdb import DuckDBPyConnection

from liftmart.loading.mixed_types import NUMBER, TIME, types_of
from liftmart.loading.spellings import identifier
from liftmart.text import loosely

ROW = "liftmart_row"  # names a row of either export


class Match(IntEnum):
    EQUAL = 1
    RESTATED = 2  # but for columns that liftmart does not read, such as a row number
    CHANGED = 3  # the same line, with another amount, category or customer
    MOVED = 4  # the same amount of the same order or customer, at another time


def is_log(types: dict[str, str]) -> bool:
    return "customer_id" in types and bool(TIME.fullmatch(types.get("occurred_at", "")))


def keys_of(types: dict[str, str], is_customers: bool) -> dict[Match, list[str]]:
    """The expressions in which two rows must agree, for each match that a table can have."""

    def present(*names: str) -> list[str]:
        return [identifier(column) for column in types if loosely(column) in map(loosely, names)]

    keys = {Match.EQUAL: [identifier(name) for name in types]}
    order, item = present("order_id"), present("product_id", "event_name")
    if is_log(types):
        money = [
            f"round({n}, 4)" for n in ("amount", "profit") if NUMBER.fullmatch(types.get(n, ""))
        ]
        line = ["customer_id", "occurred_at", *order, *item, *present("category")]
        keys[Match.RESTATED] = line + money
        # An order passes to another customer when a guest signs up. A spreadsheet drops seconds.
        owner = f"coalesce({order[0]}::varchar, customer_id::varchar)" if order else "customer_id"
        is_refund = [f"{amount} < 0" for amount in money[:1]]
        keys[Match.CHANGED] = [owner, "date_trunc('minute', occurred_at)", *item, *is_refund]
        # Time zones are whole quarters of an hour apart.
        clock = "(epoch(occurred_at) % 900)::varchar"
        anchor = f"coalesce({order[0]}::varchar, {clock})" if order else clock
        keys[Match.MOVED] = ["customer_id", anchor, *money[:1], *present("event_name")]
    elif is_customers or order:
        keys[Match.CHANGED] = present("customer_id", "valid_from") if is_customers else order + item
    return keys


@dataclass(frozen=True)
class Pairing:
    """`old` and `new` are queries with the same columns, ROW among them.

    It fills three tables. `lines` has each row's hashes, `pairs` those lines that have a partner,
    and `days` the rows of each export on the days that both have.
    """

    database: DuckDBPyConnection
    old: str
    new: str
    is_customers: bool

    def ask(self, query: str) -> tuple[Any, ...]:
        return self.database.sql(query).fetchall()[0]

    @cached_property
    def types(self) -> dict[str, str]:
        return {n: t for n, t in types_of(self.database, f"({self.new})").items() if n != ROW}

    @cached_property
    def is_log(self) -> bool:
        return is_log(self.types)

    @cached_property
    def order(self) -> str:
        """A row's order id, as SQL."""
        names = (identifier(name) for name in self.types if loosely(name) == "orderid")
        return next(names, "null")

    def pair(self) -> None:
        keys = keys_of(self.types, self.is_customers)
        time = "occurred_at" if self.is_log else "null::timestamp"
        hashes = ", ".join(f"hash({', '.join(key)}) as key{match}" for match, key in keys.items())
        sides = " union all ".join(
            f"select {ROW}, {is_new} as is_new, {time}::date as day, hash({time}, {self.order})"
            f" as moment, {self.order} is not null as has_order, {hashes} from ({query})"
            for is_new, query in ((False, self.old), (True, self.new))
        )
        self.database.execute(
            f"create or replace temp table lines as {sides};"
            " create or replace temp table days as select day, count_if(is_new) as n_new,"
            " count_if(not is_new) as n_old from lines group by day having n_new > 0 and n_old > 0;"
            " create or replace temp table pairs as select *, 0 as match from lines limit 0"
        )
        for match in keys:
            key = f"key{match}"
            self.database.execute(
                f"insert into pairs with free as (from lines anti join pairs using (is_new, {ROW}))"
                f" select *, {match} from free where {key} in (select {key} from free where is_new)"
                f" and {key} in (select {key} from free where not is_new)"
                f" window alike as (partition by {key})"
                f" qualify row_number() over (partition by {key}, is_new order by {ROW})"
                " <= least(count_if(is_new) over alike, count_if(not is_new) over alike)"
            )

    def count(self, condition: str = "true") -> int:
        return int(self.ask(f"select count(*) from pairs where is_new and {condition}")[0])

    def unpair(self, condition: str) -> None:
        self.database.execute(f"delete from pairs where {condition}")

    def example(self) -> str:
        """One of the least alike of the new rows that have a partner."""
        names: list[str] = [
            n for n in ("order_id", "customer_id", "occurred_at") if n in self.types
        ]
        names = names or list(self.types)[:3]
        texts = ", ".join(f"{identifier(name)}::varchar" for name in names)
        row = f"{paired(True)} order by match desc, {ROW} limit 1"
        values = self.ask(f"select {texts} from ({self.new}) where {ROW} = ({row})")
        cells = [f"{name} {value!r}" for name, value in zip(names, values, strict=True) if value]
        return f"the one with {', '.join(cells)}"


def paired(is_new: bool) -> str:
    return f"select {ROW} from pairs where is_new = {is_new}"


def near_in_time(database: DuckDBPyConnection, rows: str) -> str:
    """A condition that holds for every row which could pair with one of these."""
    if not is_log(types_of(database, rows)):
        return "true"
    ends = f"select min(occurred_at)::date, max(occurred_at)::date from {rows}"
    ((first, last),) = database.sql(ends).fetchall()
    days = (
        f"occurred_at::date between date '{first}' - 1 and date '{last}' + 1" if first else "false"
    )
    return f"(occurred_at is null or {days})"
