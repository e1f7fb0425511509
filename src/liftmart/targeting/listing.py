"""The list: one row for each customer."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from liftmart.passes.block import Block
from liftmart.targeting.budgets import NOBODY
from liftmart.targeting.customers import Customers
from liftmart.targeting.decision import Policy
from liftmart.targeting.offers import Market

SCHEMA = pa.schema(
    dict.fromkeys(("customer_id", "action", "best_action", "reason"), pa.string())
    | dict.fromkeys(("expected_net_value", "cost", "probability"), pa.float64())
    | {"is_held_out": pa.bool_()}
)
REASONS = ["held_out", "recommended", "no_sound_estimate", "not_eligible", "nobody_comparable"]
REASONS += ["over_budget", "not_worth_it"]


def list_rows(market: Market, policy: Policy, block: Block) -> Iterator[pa.RecordBatch]:
    customers, size = Customers(block, market), len(block.key)
    ladder = policy.ladder(customers)
    best = ladder.chosen(policy.floor)
    is_picked = best != NOBODY
    is_held = is_picked & customers.is_held_out
    is_sent = is_picked & ~is_held
    reason = np.argmax(
        [
            is_held,
            is_sent,
            np.full(size, not market.offers),
            ~customers.is_eligible.any(axis=0),
            ~customers.is_open.any(axis=0),
            ladder.chosen(-np.inf) != NOBODY,
            np.ones(size, bool),
        ],
        axis=0,
    )
    names = pa.array([offer.action for offer in market.offers], pa.string())
    net, cost = np.zeros((2, size))
    net[is_sent] = policy.net(customers)[best[is_sent], is_sent]
    cost[is_sent] = customers.cost[best[is_sent], is_sent]
    columns = {
        "customer_id": pa.array(block.arrays["id"], pa.string()),
        "action": names.take(pa.array(best, mask=~is_sent)),
        "best_action": names.take(pa.array(best, mask=~is_picked)),
        "reason": pa.array(REASONS).take(reason),
        "expected_net_value": net,
        "cost": cost,
        "probability": is_picked * (1.0 - market.keys.holdout),
        "is_held_out": is_held,
    }
    yield pa.record_batch(columns, SCHEMA)
