"""Spends a budget where it earns most, without bringing customers to the driver.

Each customer has a ladder of ever dearer actions, along which the gain for each unit of cost falls:
the convex hull of Sverdrup, Wu, Athey and Wager. A budget is a floor on that rate.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from liftmart.arrays import Array
from liftmart.passes.block import uniform
from liftmart.passes.steps import Steps
from liftmart.targeting.customers import Customers

NOBODY = -1
BINS, ROUNDS = 4096, 3
LOWEST, HIGHEST = -20.0, 20.0  # logs of rates
TIE_BREAK, TIE_SALT = 1e-4, 9


@dataclass(frozen=True)
class Ladder:
    """Arrays are (rungs, customers). The first rung is free."""

    actions: Array
    rates: Array  # their logs; minus infinity where a customer has no such rung
    added_costs: Array

    def chosen(self, floor: float) -> Array:
        top = (self.rates[1:] > floor).sum(axis=0)
        return np.asarray(self.actions[top, np.arange(len(top))])


def ladder(customers: Customers, net: Array) -> Ladder:
    """`net` is minus infinity for what a customer may not be given."""
    cost, everyone = customers.cost, np.arange(net.shape[1])
    free = np.vstack([np.zeros(len(everyone)), np.where(cost == 0, net, -np.inf)])
    action, gain, spent = free.argmax(axis=0) - 1, free.max(axis=0), np.zeros(len(everyone))
    luck = TIE_BREAK * uniform(customers.block.key, TIE_SALT)
    rungs = [(action, np.full(len(everyone), np.inf), spent)]
    while (is_better := (cost > spent) & (net > gain)).any():
        rates = np.where(is_better, net - gain, 0) / np.where(is_better, cost - spent, 1)
        best, climbs = rates.argmax(axis=0), is_better.any(axis=0)
        rate = np.clip(np.log(rates[best, everyone] + 1e-300), LOWEST + 1, HIGHEST - 1) + luck
        added = climbs * (cost[best, everyone] - spent)
        gain, spent = (
            np.where(climbs, net[best, everyone], gain),
            np.where(climbs, cost[best, everyone], spent),
        )
        rungs.append((best, np.where(climbs, rate, -np.inf), added))
    return Ladder(*map(np.array, zip(*rungs, strict=True)))


def by_effect(customers: Customers) -> Ladder:
    return ladder(customers, np.where(customers.is_open, customers.net, -np.inf))


def by_lot(offer: int, customers: Customers) -> Ladder:
    """One action for all who may have it, in a random order."""
    is_it = (np.arange(len(customers.cost)) == offer)[:, None] & customers.is_open
    return ladder(
        customers, np.where(is_it, np.where(customers.cost > 0, customers.cost, 1), -np.inf)
    )


def spending(
    ladder_of: Callable[[Customers], Ladder], low: float, high: float
) -> Steps[tuple[Array, Array]]:
    """Some floors from `low` to `high`, and what the list costs at each."""
    floors = np.linspace(low, high, BINS + 1)

    def count(customers: Customers) -> Array:
        rungs = ladder_of(customers)
        costs = rungs.added_costs * ~customers.is_held_out
        return np.bincount(np.searchsorted(floors, rungs.rates.ravel()), costs.ravel(), BINS + 2)

    by_bin = yield count
    return floors, np.cumsum(by_bin[::-1])[::-1][1:]


def floor_for(
    ladder_of: Callable[[Customers], Ladder],
    budget: float,
    known: tuple[Array, Array] | None = None,
) -> Steps[float]:
    """The lowest at which the list costs no more than the budget."""
    floors, costs = known or (yield from spending(ladder_of, LOWEST, HIGHEST))
    for done in range(1, ROUNDS + 1):
        place = min(int((costs > budget * (1 + 1e-12)).sum()), BINS)
        if not place or done == ROUNDS:
            break
        floors, costs = yield from spending(ladder_of, floors[place - 1], floors[place])
    return float(floors[place])
