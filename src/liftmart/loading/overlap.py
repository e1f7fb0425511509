"""Tells the rows that a second export repeats from rows that merely look like earlier ones.

It decides only on clear evidence, and otherwise asks: either mistake would change people's spend.
"""

import math
from dataclasses import dataclass
from functools import cached_property

from liftmart.errors import DataError
from liftmart.loading.pairing import ROW, Match, Pairing, paired

NEARLY_ALL = 0.9
FEW = 0.2
CHANCE_IS_NEGLIGIBLE = 0.05
IS_EQUAL = f"match = {Match.EQUAL}"
SHARED_MOMENTS = "select moment from lines group by moment having count(distinct is_new) = 2"


@dataclass(frozen=True)
class Overlap:
    rows: Pairing
    old_name: str
    new_name: str
    choice: str | None  # the user's: old, new or both
    may_be_shards: bool = False  # files of one folder may be one export, dealt out row by row

    def find(self) -> int:
        """How many of the new rows are in both. `paired` then lists those of either export."""
        if self.choice == "both":
            return 0
        self.rows.pair()
        if not self.rows.count():
            return 0
        self._forget_lookalikes()
        n_pairs = self.rows.count()
        if self.choice == "new" and not self._is_cut:
            self._pair_whole_orders()
        if self.choice or not n_pairs:
            return n_pairs
        n_versions = self.rows.count(f"not {IS_EQUAL}")
        is_restated = self._is_precise and self._share_paired() >= NEARLY_ALL
        if self.rows.count(f"match > {Match.RESTATED}") or (n_versions and not is_restated):
            raise DataError(
                f"{n_versions:,} rows of {self.new_name} look like other versions of rows in"
                f" {self.old_name}, such as {self.rows.example()}. If they are, keeping both would"
                " count them twice: add --overlap old to keep the earlier rows, or --overlap new to"
                " take these instead. If they are different rows, add --overlap both."
            )
        if (repeats := self._are_repeats()) is None:
            raise DataError(
                f"{n_pairs:,} rows of {self.new_name} equal rows in {self.old_name}, such as"
                f" {self.rows.example()}. The exports may overlap, or these may be other rows that"
                " look the same. Add --overlap old to leave them out, or --overlap both to keep"
                " them."
            )
        return n_pairs if repeats else 0

    def _share_paired(self, condition: str = "true") -> float:
        """Of as many as could be, on the days that both exports have."""
        (possible,) = self.rows.ask("select sum(least(n_old, n_new)) from days")
        return self.rows.count(condition) / possible if possible else 0.0

    def _forget_lookalikes(self) -> None:
        """Two unequal rows are versions of one only if something marks them as the same line."""
        rows = self.rows
        if not rows.is_log:
            return
        if self._is_cut:  # the lines of one order differ in their products, if those are given
            by_product = "product_id" in rows.types
            rows.unpair(f"match = {Match.MOVED}" if by_product else f"not {IS_EQUAL}")
        if not (self._is_precise and self._share_paired(f"match = {Match.MOVED}") >= 0.5):
            rows.unpair(f"match = {Match.MOVED} and not has_order")
        is_same_export = self._share_paired(f"match <= {Match.RESTATED}") >= 0.5
        if not (self._is_precise or (is_same_export and self._share_paired() >= NEARLY_ALL)):
            rows.unpair(f"not {IS_EQUAL} and not has_order")

    def _pair_whole_orders(self) -> None:
        """A line that an order has lost goes with the rest of its old version."""
        self.rows.database.execute(
            f"insert into pairs select *, {Match.CHANGED} from lines where has_order and not is_new"
            f" and moment in ({SHARED_MOMENTS}) and {ROW} not in ({paired(False)})"
        )

    def _are_repeats(self) -> bool | None:
        """Whether the paired rows are the same ones, or None if there is no telling."""
        share, is_log = self._share_paired(), self.rows.is_log
        if is_log and share >= NEARLY_ALL and (self._is_precise or self._chance_could_not_do_it()):
            return True
        (n_days,) = self.rows.ask("select count(*) from days")
        is_dealt_out = self.may_be_shards and share < FEW and n_days > 2
        if self._is_precise and not (self._is_cut or is_dealt_out):
            return True
        across, by_chance = self._coincidences()
        if across and not is_log and by_chance <= CHANCE_IS_NEGLIGIBLE * across:
            return True
        return False if by_chance and across <= by_chance + 4 * math.sqrt(by_chance) else None

    def _chance_could_not_do_it(self) -> bool:
        """A small shop with few prices would find nearly all its rows in a larger shop's too."""
        (distinct,) = self.rows.ask(
            f"select min(share) from (select count(distinct key{Match.EQUAL}) / count(*) as share"
            " from lines semi join days using (day) group by is_new)"
        )
        # An export may begin or end in the middle of a day, but has the whole of the others.
        inner = "day > (select min(day) from days) and day < (select max(day) from days)"
        (larger,) = self.rows.ask(f"select sum(greatest(n_old, n_new)) from days where {inner}")
        return bool(distinct >= 2 / 3 or (larger and self.rows.count(inner) >= NEARLY_ALL * larger))

    @cached_property
    def _is_precise(self) -> bool:
        """Whether two lines would hardly share an order, or a customer and a time, by chance."""
        rows = self.rows
        if 2 * rows.count("has_order") >= rows.count() or not rows.is_log:
            return 2 * rows.count("has_order") >= rows.count()
        # A nightly job gives many customers one time.
        has_own_times = (
            "select bool_or(second(occurred_at) != 0) and 2 * count(distinct occurred_at)"
            " >= count(distinct (occurred_at, customer_id)) from"
        )
        (known,) = rows.ask(
            f"select count(customer_id) / count(*) from ({rows.new})"
            f" where {ROW} in ({paired(True)})"
        )
        return known >= 0.5 and any(
            rows.ask(f"{has_own_times} ({side})")[0] for side in (rows.old, rows.new)
        )

    @cached_property
    def _is_cut(self) -> bool:
        """Whether one export just ends inside the order or the day in which the other begins."""
        rows = self.rows
        if not rows.is_log:
            return False
        span = "select epoch_us(min(occurred_at)), epoch_us(max(occurred_at)) from"
        old_start, old_end = rows.ask(f"{span} ({rows.old})")
        new_start, new_end = rows.ask(f"{span} ({rows.new})")
        if old_end != new_start and new_end != old_start:
            return False
        n_moments, n_sides_with_more = rows.ask(
            f"select (select count(*) from ({SHARED_MOMENTS})), count(distinct is_new) from lines"
            f" anti join (from pairs where {IS_EQUAL}) using (is_new, {ROW})"
            f" where moment in ({SHARED_MOMENTS})"
        )
        # A list of payments has one line for each, so none can be cut in two.
        (has_long_orders,) = rows.ask(
            f"select count(distinct (is_new, key{Match.EQUAL})) > count(distinct (is_new, moment))"
            " from lines"
        )
        return bool(n_moments == 1 and n_sides_with_more == 2 and has_long_orders)

    def _coincidences(self) -> tuple[int, float]:
        """Of the rows that occur just twice: those with one in each export, and how many would be
        so if the exports shared nothing, judging by those with both in one."""
        across, within, share = self.rows.ask(
            "select count_if(n = 2 and n_new = 1), count_if(n = 2 and n_new != 1),"
            " sum(n_new) / sum(n) from (select count(*) as n, count_if(is_new) as n_new from lines"
            f" where coalesce(day in (select day from days), true) group by key{Match.EQUAL})"
        )
        return across, within * 2 * share * (1 - share) / (share**2 + (1 - share) ** 2)
