"""Chooses between targeting and the best single choice for all, and draws the budget curve."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from liftmart.arrays import Array
from liftmart.findings import Row
from liftmart.inference.estimate import Estimate
from liftmart.passes.steps import Passes, Steps, gather, on, run
from liftmart.targeting import budgets
from liftmart.targeting.budgets import HIGHEST, LOWEST, NOBODY, Ladder
from liftmart.targeting.customers import Customers
from liftmart.targeting.offers import Market
from liftmart.targeting.value import Values, measure

CURVE = (
    0.02,
    0.05,
    0.1,
    0.2,
    0.3,
    0.4,
    0.5,
    0.6,
    0.8,
)  # of what the list would cost with no budget
# Each fold's choices are learned from the others, and the best of several is reported.
WIDENING = 1.15
NEARLY_SPENT = 0.95


@dataclass(frozen=True)
class Policy:
    is_targeted: bool
    offer: int  # the best single choice
    floor: float
    single_effect: float  # its measured effect, in money
    single_share: float = 0.0  # of those who may have it, that the budget pays for

    @property
    def ladder(self) -> Callable[[Customers], Ladder]:
        return budgets.by_effect if self.is_targeted else partial(budgets.by_lot, self.offer)

    def chances(self, customers: Customers) -> tuple[Array, float]:
        """Each customer's action, before any lots are drawn, and their chance in that draw."""
        floor, chance = (self.floor, 1.0) if self.is_targeted else (LOWEST, self.single_share)
        return self.ladder(customers).chosen(floor), chance

    def net(self, customers: Customers) -> Array:
        """(offers, customers) as the policy sees it: a ranking that failed its test is not used."""
        if self.is_targeted:
            return customers.net
        is_it = np.arange(len(customers.cost))[:, None] == self.offer
        return np.asarray(is_it * customers.is_open * self.single_effect - customers.cost)


@dataclass(frozen=True)
class Decision:
    policy: Policy
    gain: Estimate  # of targeting over the best single choice
    curve: list[tuple[int, Row]]  # the rows of policy_value, each with its offer


def _choices(floors: list[float], customers: Customers) -> Iterator[tuple[Array, float]]:
    """Targeting at each floor, and then each action for everyone."""
    ladder = budgets.by_effect(customers)
    yield from ((ladder.chosen(floor), 1.0) for floor in floors)
    yield from ((np.where(is_open, i, NOBODY), 1.0) for i, is_open in enumerate(customers.is_open))


@dataclass(frozen=True)
class _Choice:
    """Between targeting and the best single choice, at one budget."""

    values: Values
    place: int  # of targeting at that budget, among the values
    first_single: int
    budget: float | None
    sent: float  # the share that is not held out
    holds_with_more: bool = False

    @cached_property
    def single(self) -> tuple[int, float]:
        """The best one's offer, and the share of the customers that the budget pays for."""
        values, budget = self.values, np.inf if self.budget is None else self.budget
        costs = values.cost[self.first_single :] * values.n_customers * self.sent
        takers = np.maximum(values.share[self.first_single :] * values.n_customers * self.sent, 1)
        affordable = np.floor(takers * budget / np.maximum(costs, 1e-9) + 1e-6)  # whole customers
        shares = np.where(costs > budget, affordable / takers, 1)
        offer = int(np.append(0, shares * values.net[self.first_single :]).argmax()) - 1
        return offer, 0.0 if offer == NOBODY else float(shares[offer])

    @cached_property
    def gain(self) -> Estimate:
        (offer, share), mix = self.single, np.zeros(len(self.values.net))
        mix[self.first_single + offer] = -share
        mix[self.place] += 1
        return self.values.mixed(self.sent * mix)

    @property
    def is_clear(self) -> bool:
        return bool(self.gain.interval()["ci_low"] > 0)

    @property
    def is_targeted(self) -> bool:
        """A small budget is measured on few rows, so a larger one may vouch for the ranking."""
        return self.is_clear or (self.gain.value > 0 and self.holds_with_more)

    def row(self) -> tuple[int, Row]:
        (offer, share), about = self.single, {"policy": "recommended", "budget": self.budget}
        if self.is_targeted:
            return NOBODY, about | self.values.row(self.place, self.sent, WIDENING)
        return offer, about | self.values.row(
            self.first_single + offer, self.sent * share, WIDENING
        )


def _curve(choices: list[_Choice], chosen: _Choice) -> list[tuple[int, Row]]:
    """A larger budget that would not be spent adds no row."""
    rows: list[tuple[int, Row]] = []
    for choice in choices:
        offer, row = choice.row()
        is_new = not rows or row["total_cost"] != rows[-1][1]["total_cost"]
        if (is_new and row["total_cost"]) or choice is chosen or choice.budget is None:
            rows.append((offer, row | {"is_chosen": choice is chosen}))
    return rows


def decide(market: Market, study: Passes, listed: Passes) -> Decision:
    budget, sent = market.keys.budget, 1 - market.keys.holdout

    def on_list[T](steps: Steps[T]) -> T:
        return run(listed, on(partial(Customers, market=market), steps))

    floors, costs = spending = on_list(budgets.spending(budgets.by_effect, LOWEST, HIGHEST))
    points = {
        at: floors[(costs > at).sum()] for at in (float(f"{s * costs[0]:.2g}") for s in CURVE) if at
    }
    # Where many customers are worth much the same, a rough floor leaves money unspent.
    exact = [at for at in points if costs[(costs > at).sum()] < NEARLY_SPENT * at]
    exact += [] if budget is None else [budget]
    points |= on_list(
        gather({at: budgets.floor_for(budgets.by_effect, at, spending) for at in exact})
    )
    floor_at: dict[float | None, float] = {at: points[at] for at in sorted(points)} | {None: LOWEST}
    policies, first = partial(_choices, list(floor_at.values())), len(floor_at)
    values = measure(market, study, listed, policies, policies)
    choices = [_Choice(values, place, first, at, sent) for place, at in enumerate(floor_at)]
    choices = [
        replace(one, holds_with_more=any(more.is_clear for more in choices[one.place :]))
        for one in choices
    ]
    chosen = next(choice for choice in choices if choice.budget == budget)
    (offer, share), floor = chosen.single, floor_at[budget]
    if budget is not None and not chosen.is_targeted:
        floor = on_list(budgets.floor_for(partial(budgets.by_lot, offer), budget))
    effect = (values.net + values.cost)[first + offer] / values.share[first + offer] if share else 0
    everyone = [
        (i, {"policy": "everyone", "is_chosen": False} | values.row(first + i))
        for i in range(len(market.offers))
    ]
    policy = Policy(chosen.is_targeted, offer, floor, float(effect), share)
    return Decision(policy, chosen.gain, _curve(choices, chosen) + everyone)
