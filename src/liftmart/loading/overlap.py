"""Tells the rows that a second export repeats from rows that merely look like earlier ones.

Rows are paired one to one, so a line that is there twice in both exports stays there twice. Each
is paired as closely as it can be: with an equal row; with one that differs only in columns such as
a status or a row number; or with another version of the same line, such as one with a new amount.
"""

import math
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Any

from duckdb import DuckDBPyConnection

from liftmart.errors import DataError
from liftmart.loading.mixed_types import NUMBER, TIME, types_of
from liftmart.loading.spellings import identifier

NEARLY_ALL = 0.9
CHANCE_IS_NEGLIGIBLE = 0.05
CHOICES = (
    "--overlap old keeps the rows that are there, --overlap new takes the file's instead, and"
    " --overlap both keeps both."
)


class Match(IntEnum):
    EQUAL = 1
    RESTATED = 2
    CHANGED = 3


@dataclass(frozen=True)
class Overlap:
    """`old` and `new` are queries with the same columns, of which `liftmart_row` names each row."""

    database: DuckDBPyConnection
    old: str
    new: str
    old_name: str
    new_name: str
    is_customers: bool = False

    def _ask(self, query: str) -> tuple[Any, ...]:
        return self.database.sql(query).fetchall()[0]

    @cached_property
    def _types(self) -> dict[str, str]:
        return {
            n: t for n, t in types_of(self.database, f"({self.new})").items() if n != "liftmart_row"
        }

    @cached_property
    def _is_log(self) -> bool:
        return is_log(self._types)

    def _present(self, *names: str) -> list[str]:
        return [name for name in names if name in self._types]

    @cached_property
    def _keys(self) -> dict[Match, list[str]]:
        keys = {Match.EQUAL: list(map(identifier, self._types))}
        if self._is_log:
            line = self._present("occurred_at", "order_id", "product_id", "event_name")
            money = [
                n for n in self._present("amount", "profit") if NUMBER.fullmatch(self._types[n])
            ]
            keys[Match.RESTATED] = [*line, "customer_id", *(f"round({n}, 4)" for n in money)]
            # An order can pass to another customer, as when a guest signs up.
            owner = (
                "if(order_id is null, customer_id, null)" if "order_id" in line else "customer_id"
            )
            keys[Match.CHANGED] = [*line, owner, *(["amount < 0"] if "amount" in money else [])]
        elif self.is_customers:
            keys[Match.CHANGED] = self._present("customer_id", "valid_from")
        return keys

    def find(self, choice: str | None, whole_days_only: bool = False) -> int:
        """How many rows are in both. `paired` then lists them."""
        if choice == "both" or not self._pair():
            return 0
        n_paired = dict(
            self.database.sql("select match, count_if(is_new) from pairs group by all").fetchall()
        )
        equal, restated, changed = (n_paired.get(match, 0) for match in Match)
        (possible,) = self._ask("select sum(least(n_old, n_new)) from days")
        covers_days = self._is_log and equal + restated + changed >= NEARLY_ALL * possible
        covers_days &= self._is_precise or 2 * (equal + restated) >= possible
        if whole_days_only and not (covers_days and 2 * (equal + restated) >= possible):
            return 0
        is_cut = self._is_one_cut()
        versions_count = self.is_customers or covers_days or self._is_precise
        if not versions_count or (is_cut and "product_id" not in self._types):
            self.database.execute(f"delete from pairs where match != {Match.EQUAL}")
            restated, changed, covers_days = 0, 0, self._is_log and equal >= NEARLY_ALL * possible
        if choice or not equal + restated + changed:
            return int(equal + restated + changed)
        if changed or (restated and not covers_days):
            raise DataError(
                f"{changed + restated:,} rows of {self.new_name} look like other versions of rows"
                f" in {self.old_name}, such as {self._example()}. Keeping both would count them"
                f" twice. Say what to do: {CHOICES}"
            )
        if covers_days:
            return int(equal + restated)
        across, by_chance = self._coincidences()
        can_tell = (self._is_precise and not is_cut) or (across and not self._is_log)
        if can_tell and by_chance <= CHANCE_IS_NEGLIGIBLE * across:
            return int(equal)
        if by_chance and across <= by_chance + 4 * math.sqrt(by_chance):
            return 0
        raise DataError(
            f"{equal:,} rows of {self.new_name} equal rows in {self.old_name}, such as"
            f" {self._example()}. The exports may overlap, or these may be other rows that look the"
            " same. Add --overlap old to leave them out, or --overlap both to keep them."
        )

    def _pair(self) -> bool:
        moment = ", ".join(self._present("occurred_at", "order_id")) if self._is_log else "0"
        day = "occurred_at::date" if self._is_log else "0"
        hashes = [f"hash({', '.join(key)}) as key{match}" for match, key in self._keys.items()]
        sides = " union all ".join(
            f"select liftmart_row, {is_new} as is_new, {day} as day, hash({moment}) as moment,"
            f" {', '.join(hashes)} from ({query})"
            for is_new, query in ((False, self.old), (True, self.new))
        )
        on_both_sides = "bool_or(is_new) and bool_or(not is_new)"
        self.database.execute(
            f"create or replace temp table lines as {sides};"
            " create or replace temp table days as select day, count_if(is_new) as n_new,"
            f" count_if(not is_new) as n_old from lines group by day having {on_both_sides};"
            " delete from lines where moment not in"
            f" (select moment from lines group by moment having {on_both_sides});"
            " create or replace temp table pairs as select *, 0 as match from lines limit 0"
        )
        for match in self._keys:
            self.database.execute(
                f"insert into pairs select *, {match} from"
                " (from lines anti join pairs using (is_new, liftmart_row))"
                f" window alike as (partition by key{match}) qualify row_number() over"
                f" (partition by key{match}, is_new order by liftmart_row)"
                " <= least(count_if(is_new) over alike, count_if(not is_new) over alike)"
            )
        return bool(self._ask("select count(*) from pairs")[0])

    @cached_property
    def _is_precise(self) -> bool:
        """Whether two lines would hardly share an order, or a customer and a time, by chance."""
        if not self._is_log:
            return False
        has_order = "order_id is not null" if "order_id" in self._types else "false"
        has_seconds = f"(select bool_or(second(occurred_at) != 0) from ({self.new}))"
        is_precise = f"({has_order} or (customer_id is not null and {has_seconds}))::int"
        (share,) = self._ask(
            f"select avg({is_precise}) from ({self.new}) where liftmart_row in ({paired(True)})"
        )
        return bool(share and share >= 0.5)

    def _is_one_cut(self) -> bool:
        """Whether one export just ends inside the order or the day in which the other begins."""
        if not self._is_log:
            return False
        span = "select epoch_us(min(occurred_at)), epoch_us(max(occurred_at)) from"
        old_start, old_end = self._ask(f"{span} ({self.old})")
        new_start, new_end = self._ask(f"{span} ({self.new})")
        (both_have_more,) = self._ask(
            "select count(distinct is_new) = 2 from lines anti join"
            f" (from pairs where match = {Match.EQUAL}) using (is_new, liftmart_row)"
        )
        (n_moments,) = self._ask("select count(distinct moment) from lines")
        return both_have_more and n_moments == 1 and (old_end == new_start or new_end == old_start)

    def _coincidences(self) -> tuple[int, float]:
        """Of the rows that occur just twice: those with one in each export, and how many would be
        so if the exports shared nothing, judging by those with both in one."""
        across, within, share = self._ask(
            "select count_if(n = 2 and n_new = 1), count_if(n = 2 and n_new != 1),"
            " sum(n_new) / sum(n) from (select count(*) as n, count_if(is_new) as n_new from lines"
            f" group by key{Match.EQUAL})"
        )
        return across, within * 2 * share * (1 - share) / (share**2 + (1 - share) ** 2)

    def _example(self) -> str:
        names = self._present("order_id", "customer_id", "occurred_at") or list(self._types)[:3]
        texts = ", ".join(f"{identifier(name)}::varchar" for name in names)
        least_alike = f"{paired(True)} order by match desc, liftmart_row limit 1"
        values = self._ask(f"select {texts} from ({self.new}) where liftmart_row = ({least_alike})")
        cells = [f"{n} {value!r}" for n, value in zip(names, values, strict=True) if value]
        return f"the one with {', '.join(cells)}"


def is_log(types: dict[str, str]) -> bool:
    return "customer_id" in types and bool(TIME.fullmatch(types.get("occurred_at", "")))


def paired(is_new: bool) -> str:
    return f"select liftmart_row from pairs where is_new = {is_new}"
