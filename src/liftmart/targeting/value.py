"""What some policies earn for each customer on the list, against treating no one.

Each is measured in the study, on rows whose outcomes played no part in choosing their action. The
list's customers may be others, so its value is its own prediction, corrected by how far the
measure differs from the prediction among those in the study who resemble them.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from liftmart.arrays import Array
from liftmart.findings import Row
from liftmart.inference.estimate import Estimate
from liftmart.passes.steps import Passes
from liftmart.targeting.customers import Customers
from liftmart.targeting.offers import Market

# For each policy: the action of each customer, and their chance of being given it.
Choices = Callable[[Customers], Iterator[tuple[Array, Array | float]]]


@dataclass(frozen=True)
class Values:
    """Arrays are by policy."""

    n_customers: int
    net: Array
    covariance: Array
    share: Array
    cost: Array
    freedom: float

    def mixed(self, weights: Array) -> Estimate:
        error = np.sqrt(max(weights @ self.covariance @ weights, 0))
        return Estimate(float(weights @ self.net), float(error), 0, 0, self.freedom)

    def row(self, place: int, fraction: float = 1.0, widening: float = 1.0) -> Row:
        found = self.mixed(fraction * (np.arange(len(self.net)) == place)).widened(widening)
        cost = fraction * self.cost[place]
        return {
            "share_treated": fraction * self.share[place],
            "cost_per_customer": cost,
            "net_value_per_customer": found.value,
            "ci_low": found.interval()["ci_low"],
            "ci_high": found.interval()["ci_high"],
            "total_cost": cost * self.n_customers,
            "total_net_value": found.value * self.n_customers,
        }


def _picked(values: Array, chosen: Array, chance: Array | float) -> Array:
    """(..., customers) from (..., offers, customers)."""
    return np.asarray(values[..., chosen, np.arange(len(chosen))] * ((chosen >= 0) * chance))


def measure(
    market: Market, study: Passes, listed: Passes, in_study: Choices, on_list: Choices
) -> Values:
    view, size = partial(Customers, market=market), len(market.offers)

    def predict(customers: Customers) -> tuple[int, Array]:
        parts = np.array([customers.net, customers.is_eligible, customers.cost])
        sums = [_picked(parts, *choice).sum(axis=1) for choice in on_list(customers)]
        return len(customers.positions), np.array(sums)

    def add_up(customers: Customers) -> tuple[Array, Array, int]:
        parts = (
            np.array([customers.measured, customers.net, customers.is_eligible]) * customers.counts
        )
        sums = [
            [
                np.bincount(np.maximum(chosen, 0), row, size)
                for row in _picked(parts, chosen, chance)
            ]
            for chosen, chance in in_study(customers)
        ]
        n_units = np.count_nonzero(customers.by_cluster(customers.counts.sum(axis=0)))
        return customers.counts.sum(axis=1), np.array(sums), int(n_units)

    n_customers, sums = listed.total(lambda block: predict(view(block)))
    predicted, share, cost = sums.T / max(n_customers, 1)
    totals, sums, n_units = study.total(lambda block: add_up(view(block)))
    measured, expected, treated = np.moveaxis(sums / totals, 1, 0)  # (policies, offers)

    def meat(customers: Customers) -> Array:
        counts = customers.counts / totals[:, None]
        own = [_picked(customers.measured * counts, *choice) for choice in in_study(customers)]
        return customers.meat(np.array(own) - measured @ counts)

    scale = share / np.maximum(treated.sum(axis=1), 1e-12)
    return Values(
        n_customers=n_customers,
        # A policy that treats nobody in the study can't be measured, so it promises nothing.
        net=(predicted + scale * (measured - expected).sum(axis=1)) * treated.any(axis=1),
        covariance=study.total(lambda block: meat(view(block))) * np.outer(scale, scale),
        share=share,
        cost=cost,
        freedom=max(n_units - 1, 1),
    )
