"""A shop's log, played day by day. Each line says whether it exists only because of the action."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.shops.case import Case
from liftmart.arrays import Array

FIRST_DAY = pd.Timestamp("2023-01-02")
AS_OF, OUTCOME, END, LAST = 200, 230, 320, 330
DAY = np.arange(LAST)
CATEGORIES = ["Food", "Home", "Garden", "Toys", "Books"]

# Each day's chance of acting, from the orders on each day and the spend before as_of.
Habit = Callable[[Array, Array], Array]


def by_past_spend(orders: Array, past: Array) -> Array:
    return np.broadcast_to(0.003 + 0.022 * past / (past + 400), orders.shape)


def after_orders(chance: float, *lags: int) -> Habit:
    return lambda orders, _: chance / len(lags) * sum(np.roll(orders, k, axis=1) for k in lags)


@dataclass
class World:
    rng: np.random.Generator
    acted: Array  # the day, or -1
    lines: pd.DataFrame  # who, day, second, order_id, amount, category, is_extra
    events: pd.DataFrame  # who, day, event_name
    customers: pd.DataFrame | None = None
    spec: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def play(
        cls,
        rng: np.random.Generator,
        lift: float = 0.3,
        habit: Habit = by_past_spend,
        pattern: Array | float = 1.0,
        size: Array | float = 1.0,
        n: int = 5000,
    ) -> World:
        """`pattern` multiplies each customer's daily chance of ordering, and `size` the amounts."""
        chance = rng.gamma(2, 0.02, (n, 1)) * (rng.exponential(700, (n, 1)) > DAY) * pattern
        draw, worth = rng.random((n, LAST)), size * rng.gamma(6, 8, (n, LAST))
        anyway = draw < chance
        past = (anyway * worth)[:, :AS_OF].sum(axis=1, keepdims=True)
        acts = (rng.random((n, LAST)) < habit(anyway, past))[:, AS_OF:OUTCOME] & (past > 0)
        acted = np.where(acts.any(axis=1), AS_OF + acts.argmax(axis=1), -1)
        who, day = np.nonzero(
            draw < chance * (1 + lift * ((acted[:, None] >= 0) & (acted[:, None] < DAY)))
        )
        n_lines = rng.integers(1, 4, len(who))
        orders = pd.DataFrame(
            {
                "who": who,
                "day": day,
                "second": rng.integers(8 * 3600, 21 * 3600, len(who)),
                "order_id": np.arange(len(who)),
                "amount": worth[who, day] / n_lines,
                "is_extra": ~anyway[who, day],
            }
        )
        lines = orders.loc[orders.index.repeat(n_lines)].reset_index(drop=True)
        lines["amount"] *= rng.uniform(0.6, 1.4, len(lines))
        lines["category"] = rng.choice(CATEGORIES, len(lines))
        takers, idle = np.flatnonzero(acted >= 0), np.flatnonzero(rng.random(n) < 0.2)
        events = [
            {"who": takers, "day": acted[takers], "event_name": "joined"},
            {"who": idle, "day": rng.integers(AS_OF, OUTCOME, len(idle)), "event_name": "nothing"},
        ]
        return cls(rng, acted, lines, pd.concat(map(pd.DataFrame, events), ignore_index=True))

    @property
    def takers(self) -> Array:
        return np.flatnonzero(self.acted >= 0)

    def add(self, who: Any, day: Any, amount: Any, category: Any, is_extra: Any = False) -> None:
        """Orders of one line each."""
        more = pd.DataFrame({"who": np.asarray(who)})
        columns = {"day": day, "amount": amount, "category": category, "is_extra": is_extra}
        more = more.assign(**{name: np.broadcast_to(v, len(more)) for name, v in columns.items()})
        more["second"] = self.rng.integers(8 * 3600, 21 * 3600, len(more))
        more["order_id"] = self.lines["order_id"].max() + 1 + more.index
        self.lines = pd.concat([self.lines, more[more["day"] < LAST]], ignore_index=True)

    def some(self, share: float) -> Array:
        """Marks whole orders at random."""
        orders = self.lines["order_id"].to_numpy()
        return np.asarray(self.rng.random(orders.max() + 1)[orders] < share)

    def effect(self) -> float:
        counted = self.lines["is_extra"] & self.lines["day"].between(OUTCOME, END - 1)
        return float(self.lines["amount"][counted].sum() / len(self.takers))

    def case(self, truth: float | None = None, action: str = "joined") -> Case:
        """`truth` is for a shop whose file no longer shows every line as it was."""
        lines = _in_file(self.lines).assign(amount=self.lines["amount"].round(2))
        files = [("transactions", lines), ("events", _in_file(self.events.assign(second=43200)))]
        files += [] if self.customers is None else [("customers", self.customers)]
        spec = {
            "as_of": str((FIRST_DAY + pd.DateOffset(days=AS_OF)).date()),
            "lookback_days": 180,
            "horizon_days": END - OUTCOME,
            "actions": [{"event": "joined"}, {"event": "nothing"}],
        }
        effects = {action: self.effect() if truth is None else truth, "nothing": 0.0}
        return Case(files, spec | self.spec, effects)


def _in_file(rows: pd.DataFrame) -> pd.DataFrame:
    """-1 is a guest with no id."""
    times = FIRST_DAY + pd.to_timedelta(rows["day"] * 86400 + rows["second"], "s")
    named = rows.assign(
        customer_id=(rows["who"] + 1).astype(str).mask(rows["who"] == -1), occurred_at=times
    )
    return named.drop(columns=["who", "day", "second", "is_extra"], errors="ignore")
