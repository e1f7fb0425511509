"""What each customer bought on each day of the action window, and what was known by then."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from liftmart.arrays import Array
from liftmart.passes.block import LEAD_DAYS

LULLS = (1, 7, 14, 21)


def running(daily: Array) -> Array:
    """Running totals in place, which is far faster than cumsum along a short first axis."""
    for day in range(1, len(daily)):
        daily[day] += daily[day - 1]
    return daily


class Basket(NamedTuple):
    """The takers' orders on the day of acting, and how a purchase's own lines sit in them."""

    added: float = 0.0  # the share that came on top of an order; the rest replaced a line
    most_lines: float = np.inf  # in any control's day
    stands_alone: bool = False  # it may be no shopping trip at all, as a fee is not
    least_spend: float = 0.0  # nearly all that come with an event are larger


@dataclass(frozen=True)
class Days:
    """Some customers' action windows. Arrays are (days, rows)."""

    activity: Array  # (2, lead and window days, rows): lines, spend
    acted: Array  # (2, rows): the day, -1 for a control; the action's own lines on it
    before: Array  # (covariates, rows) from before the window
    is_purchase: bool
    basket: Basket = field(default_factory=Basket)

    def part(self, rows: slice | Array) -> Days:
        activity, acted, before = (a[..., rows] for a in (self.activity, self.acted, self.before))
        return replace(self, activity=activity, acted=acted, before=before)

    @cached_property
    def ordered(self) -> Array:
        """With the lead days."""
        return np.asarray(self.activity[0] > 0, np.float32)

    @cached_property
    def acts(self) -> Array:
        return np.asarray(np.arange(len(self.ordered) - LEAD_DAYS)[:, None] == self.acted[0])

    @cached_property
    def waits(self) -> Array:
        """The days on which a customer could have acted, and did not."""
        last = np.where(self.acted[0] < 0, len(self.acts), self.acted[0])
        could = self.ordered[LEAD_DAYS:] > 0 if self.is_purchase else True
        return np.asarray((np.arange(len(self.acts))[:, None] < last) & could)

    @cached_property
    def today(self) -> tuple[Array, Array, Array]:
        """Orders, lines and spend. A purchase's price, and lines that it added, say nothing."""
        ordered, (lines, spend) = self.ordered[LEAD_DAYS:], self.activity[:, LEAD_DAYS:]
        if not self.is_purchase:
            return ordered, lines, spend
        own = self.acts * np.float32(self.basket.added) * self.acted[1]
        others = np.clip(lines - own, ordered, self.basket.most_lines, dtype=np.float32)
        return ordered, others, np.zeros_like(spend)

    @cached_property
    def earlier(self) -> list[Array]:
        """Orders, lines and spend in the window before the day."""
        daily = (self.ordered[LEAD_DAYS:], *self.activity[:, LEAD_DAYS:])
        return [running(np.vstack([np.zeros_like(days[:1]), days[:-1]])) for days in daily]

    @cached_property
    def lull(self) -> Array:
        """The days since the last order before the day, as far back as the activity goes."""
        since = np.ones_like(self.ordered)
        for day in range(1, len(since)):
            since[day] += since[day - 1] * (1 - self.ordered[day - 1])
        return np.asarray(since[LEAD_DAYS:])

    def lags(self, day: Array, row: Array) -> Array:
        """(lags, cells) whether there was an order so many days before."""
        back = np.arange(1 if self.is_purchase else LEAD_DAYS + 1)[:, None]
        return np.asarray(self.ordered[day + LEAD_DAYS - back, row])

    def path(self, at: Any) -> Array:
        """(covariates, ...) what the window shows by each day. `at` picks cells, or is `...`."""
        ordered, lines_today, spend_today = (measure[at] for measure in self.today)
        lull = self.lull[at] if self.is_purchase else self.lull[at] * (1 - ordered)
        amounts = (self.earlier[0][at], self.earlier[2][at], lull, lines_today, spend_today)
        # Shops act on rules, such as two weeks without an order or a basket over 100.
        steps = [*(lull >= days for days in LULLS), spend_today > self.basket.least_spend]
        path = np.array([*amounts, *steps], np.float32)
        path[: len(amounts)] += 1  # log1p takes five times as long as log
        np.log(path[: len(amounts)], out=path[: len(amounts)])
        return path

    def known(self, day: Array, row: Array) -> Array:
        """(covariates, cells) u(t), before it is standardised."""
        parts = [self.before[:, row], self.path((day, row)), np.log1p(day)]
        return np.vstack(parts, dtype=np.float32)
