"""The rules that stand for a list, and what they give up against it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from liftmart.arrays import Array
from liftmart.findings import Row
from liftmart.passes.block import Block, held_out, uniform
from liftmart.passes.steps import Passes, Reservoir
from liftmart.passes.study import FOLDS
from liftmart.targeting import rules
from liftmart.targeting.budgets import NOBODY
from liftmart.targeting.conditions import Conditions
from liftmart.targeting.customers import Customers
from liftmart.targeting.decision import WIDENING, Policy
from liftmart.targeting.offers import Market
from liftmart.targeting.resemblance import sample_size
from liftmart.targeting.value import measure


@dataclass(frozen=True)
class Rulebook:
    market: Market
    policy: Policy
    conditions: Conditions
    n_customers: int

    def _sample(self, block: Block) -> dict[str, Reservoir]:
        size = sample_size(len(block.x))
        rank = uniform(block.key, 4)
        rows = np.flatnonzero(rank < 2 * size / self.n_customers)
        customers, policy = Customers(block, self.market), self.policy
        price = np.exp(policy.floor) * policy.is_targeted  # what the budget makes a unit of cost

        def rewards(seen: Customers) -> Array:
            """Those with no peers in the study count against a rule, so that it avoids them."""
            net = policy.net(seen)
            unknown = seen.is_eligible & ~seen.is_open
            return np.asarray(net - price * seen.cost - unknown * np.abs(net).max(axis=0).mean())

        arrays = {
            "x": block.x,
            "folds": held_out(block.group, self.market.study, 0),
            "net": policy.net(customers),
            "cost": customers.cost,
            "rewards": rewards(customers),
            "fold_rewards": rewards(replace(customers, repeat=0)),
        }
        return {name: Reservoir.of(size, rank[rows], a[:, rows]) for name, a in arrays.items()}

    def _grown(
        self, seen: dict[str, Array], rewards: str, rows: Array
    ) -> tuple[list[rules.Leaf], Array]:
        """The leaves, and each one's share of the customers and net value for each of them."""
        x, conditions = seen["x"][:, rows], self.conditions
        leaves = rules.Grower(
            x, seen[rewards][:, rows], conditions.usable, conditions.anchors
        ).grow()
        holds = np.array([leaf.holds(x, conditions.anchors) for leaf in leaves]) / max(
            x.shape[1], 1
        )
        offers = [leaf.offer for leaf in leaves]
        net, cost = (
            np.vecdot(seen[name][:, rows][offers], holds) * (np.array(offers) != NOBODY)
            for name in ("net", "cost")
        )
        if (budget := self.market.keys.budget) is not None:
            leaves = rules.within_budget(leaves, net, cost, budget / self.n_customers)
        shares = holds.sum(axis=1)
        return leaves, np.array([shares, net / np.maximum(shares, 1e-12)])

    def write(self, study: Passes, listed: Passes) -> tuple[list[tuple[int, Row]], Row]:
        """The rows of policy_rules, each with its offer, and the rules' row of policy_value."""
        fill = self.market.profile.expansion.fill
        seen = {name: one.values for name, one in listed.total(self._sample).items()}
        seen["x"] = np.where(np.isnan(seen["x"]), fill[:, None], seen["x"])
        leaves, figures = self._grown(seen, "rewards", np.ones(seen["x"].shape[1], bool))
        # Rules made in the same way from each fold's models are measured on that fold.
        by_fold = [self._grown(seen, "fold_rewards", rows)[0] for rows in seen["folds"]]

        def both(
            trees: list[list[rules.Leaf]], customers: Customers
        ) -> Iterator[tuple[Array, Array | float]]:
            made = np.array([rules.choices(tree, customers.block.x, fill) for tree in trees])
            fold = held_out(customers.block.group, customers.study, 0).argmax(axis=0)
            chosen, chance = made[fold, :, customers.positions].T
            yield chosen.astype(int), chance
            yield self.policy.chances(customers)

        values = measure(
            self.market, study, listed, partial(both, by_fold), partial(both, [leaves] * FOLDS)
        )
        rows = []
        for number, (leaf, (share, net)) in enumerate(zip(leaves, figures.T, strict=True), start=1):
            words, sql = self.conditions.of(leaf)
            is_treated = leaf.offer != NOBODY
            row = {"rule_number": number, "condition": words, "condition_sql": sql}
            rows.append(
                (
                    leaf.offer,
                    row
                    | {
                        "share_of_customers": share,
                        "share_to_treat": leaf.share_to_treat * is_treated,
                        "net_value_per_customer": net * is_treated,
                    },
                )
            )
        about = {"policy": "rule", "budget": self.market.keys.budget, "is_chosen": False}
        given_up = {"gives_up_per_customer": values.net[1] - values.net[0]}
        return rows, about | values.row(0, widening=WIDENING) | given_up
