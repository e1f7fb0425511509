"""What each action would earn from each customer of a block: as predicted, and as measured.

The measure is the doubly robust score. With t the predicted effect, r = Y - m0(X), and p_a and p_0
the chances of the action and of none, it is

    t + [took it] (r - t) / p_a - [control] r / p_0

Its mean over any group that the features define is that group's true effect.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from liftmart.arrays import Array
from liftmart.inference.adjustment import Adjustment
from liftmart.inference.members import Members
from liftmart.inference.rows import Rows
from liftmart.learning.targets import Target
from liftmart.passes.block import ABSENT, CONTROL, TAKER, Block, uniform
from liftmart.passes.study import Study
from liftmart.tables.layout import Layout
from liftmart.targeting.offers import Market, Offer

RAREST = 1 / 25  # a customer's odds of the action, against the usual odds
BEYOND = 0.2  # of a feature's range in the study
HOLDOUT_SALT = 2**32
IS_UNLIKE = "is_unlike"


def unlike_anyone(block: Block, layout: Layout, ranges: Array) -> dict[str, Array]:
    """Who has a number far outside the study's, or a word that nobody in it had."""
    size, is_unlike = len(layout.numbers), np.zeros(len(block.key), bool)
    for values, low, high in zip(block.x[:size], *ranges, strict=False):
        if high > low:
            is_unlike |= np.abs(values - (low + high) / 2) > (0.5 + BEYOND) * (high - low)
    for _, first, width, _ in layout.columns[size:]:
        is_unlike |= ~block.x[first : first + width].any(axis=0)
    return {IS_UNLIKE: is_unlike}


@dataclass(frozen=True)
class Customers(Members):
    """Arrays are (offers, customers)."""

    block: Block
    market: Market
    repeat: int | None = None  # of the folds, if just one is to predict

    @cached_property
    def positions(self) -> Array:
        return np.arange(len(self.block.key))

    @property
    def study(self) -> Study:
        return self.market.study

    def _each(self, values: list[Array]) -> Array:
        return np.array(values).reshape(len(self.market.offers), len(self.positions))

    @cached_property
    def _rows(self) -> list[Rows]:
        """Everyone, as though each were in every comparison."""
        shape = len(self.study.comparisons), len(self.positions)
        everyone = self.block.with_arrays({"arm": np.broadcast_to(np.int8(CONTROL), shape)})
        scale = self.market.profile.outcomes
        return [
            Rows(
                everyone,
                self.study,
                scale,
                o.model.comparison,
                o.model.outcome,
                None,
                Adjustment(unmatched=o.unmatched),
            )
            for o in self.market.offers
        ]

    @cached_property
    def effect(self) -> Array:
        offers = zip(self.market.offers, self._rows, strict=True)
        return self._each([o.model.held_out_effects(rows, self.repeat) for o, rows in offers])

    @cached_property
    def _given_cost(self) -> Array:
        costs, size = (offer.price.cost for offer in self.market.offers), len(self.positions)
        return self._each(
            [self.block.role(c) if isinstance(c, str) else np.full(size, c) for c in costs]
        )

    @cached_property
    def is_eligible(self) -> Array:
        """They have not already had an action that counts only once, and their cost is known."""
        is_priced = self._given_cost >= 0
        if not self.study.windows:
            return is_priced
        return (
            is_priced
            & self.block.arrays["eligible"][[o.model.comparison for o in self.market.offers]]
        )

    @cached_property
    def cost(self) -> Array:
        return np.where(self.is_eligible, self._given_cost, 0.0)

    def _has_peers(self, offer: Offer, rows: Rows) -> Array:
        if offer.is_chance_known:
            return np.ones(len(self.positions), bool)
        controls, takers = self.market.profile.arm_sizes[offer.model.comparison]
        least = RAREST * min(takers / controls, 1)
        return np.asarray(rows.in_overlap & (rows.propensity > least * (1 - rows.propensity)))

    @cached_property
    def is_open(self) -> Array:
        """They are eligible, and the study had both takers and controls like them."""
        peers = self._each(list(map(self._has_peers, self.market.offers, self._rows, strict=True)))
        is_unlike = self.block.arrays[IS_UNLIKE] if IS_UNLIKE in self.block.arrays else np.False_
        return np.asarray(
            self.is_eligible & peers.astype(bool) & ~is_unlike & (self._like_list > 0)
        )

    @cached_property
    def _like_list(self) -> Array | float:
        """How much commoner such customers are on the list than in the study."""
        return self.market.resemblance.weight(self.block) if self.market.resemblance else 1.0

    def _net(self, effect: Array) -> Array:
        """Where nothing is known of the effect, only the cost counts."""
        values = np.array([offer.price.value_per_unit for offer in self.market.offers])
        return np.where(self.is_open, values[:, None] * effect, 0) - self.cost

    @cached_property
    def net(self) -> Array:
        return self._net(self.effect)

    def _score(self, offer: Offer, rows: Rows, effect: Array) -> Array:
        def odds(comparison: int) -> Array:
            chance = self.block.arrays[Target(comparison, "propensity").label].astype(float)
            return np.asarray(chance / np.maximum(1 - chance, 1e-6) + 1e-12)

        arm, residual = self.block.arm[offer.model.comparison], np.nan_to_num(rows.residual)
        of_takers = (arm == TAKER) * (residual - effect) / odds(offer.model.comparison)
        surprise = (of_takers - (arm == CONTROL) * residual) * (1 + sum(map(odds, offer.rivals)))
        return np.asarray(effect + surprise + offer.correction)

    @cached_property
    def measured(self) -> Array:
        """For the study's own rows."""
        scores = map(self._score, self.market.offers, self._rows, self.effect, strict=True)
        return self._net(self._each(list(scores)))

    @cached_property
    def counts(self) -> Array:
        """Each row's weight in each action's part of the study."""
        parts, like_list = [], np.maximum(self._like_list, 1e-6)
        weight: Array = self.stands_for * like_list
        for offer, is_eligible in zip(self.market.offers, self.is_eligible, strict=True):
            is_in = (self.block.arm[offer.rivals] != ABSENT).any(axis=0)
            if timing := self.study.comparisons[offer.model.comparison].timing:
                is_in |= ~is_eligible & np.isin(self.block.window, timing.windows)
            parts.append(is_in * weight)
        return self._each(parts)

    @cached_property
    def is_held_out(self) -> Array:
        """By cluster, and by another draw for each new study, so that lists are independent."""
        salt = HOLDOUT_SALT * (1 + self.study.keys.cross_fitting.seed) + self.study.n_rows
        return np.asarray(uniform(self.block.group, salt) < self.market.keys.holdout)
