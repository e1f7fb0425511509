"""A tree of depth 2 or 3 that earns most of what the list does."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from liftmart.arrays import Array
from liftmart.limits import MIN_DESCRIBED_CUSTOMERS
from liftmart.targeting.budgets import NOBODY

MAX_FEATURES = 12
SMALLEST_LEAF = 0.02
WORTH_A_LEVEL = 1.03


class Split(NamedTuple):
    feature: int
    threshold: float
    is_above: bool


@dataclass(frozen=True)
class Leaf:
    splits: tuple[Split, ...]
    offer: int
    share_to_treat: float = 1.0  # below 1 where the budget runs out

    def holds(self, x: Array, fill: Array) -> Array:
        inside = np.ones(x.shape[1], bool)
        for j, threshold, is_above in self.splits:
            inside &= (np.where(np.isnan(x[j]), fill[j], x[j]) > threshold) == is_above
        return inside


def choices(leaves: list[Leaf], x: Array, fill: Array) -> tuple[Array, Array]:
    chosen, chance = np.full(x.shape[1], NOBODY), np.ones(x.shape[1])
    for leaf in leaves:
        inside = leaf.holds(x, fill)
        chosen[inside], chance[inside] = leaf.offer, leaf.share_to_treat
    return chosen, chance


def _round(threshold: float, values: Array, anchor: float) -> float:
    """The shortest number that splits the customers in nearly the same way."""
    above, exact = (values > threshold).mean(), threshold + anchor
    for digits in range(1, 16):
        for short in (float(f"{near:.{digits}g}") for near in (exact, np.floor(exact))):
            moved = abs((values > short - anchor).mean() - above)
            is_round = short == round(short) or not (values == values.round()).all()
            if moved < 0.005 and is_round:
                return short - anchor
    return threshold


@dataclass(frozen=True)
class Grower:
    """Learns from predictions, not outcomes. Arrays are by feature or offer, and then customer."""

    x: Array  # with missing values filled
    rewards: Array
    usable: Array  # the features that a rule may name
    anchors: Array

    def _likeliest(self, gains: Array) -> Array:
        """The few features that go most with the gains, along a line or a V."""
        centred = self.x[self.usable] - self.x[self.usable].mean(axis=1, keepdims=True)
        wanted, scores = gains - gains.mean(axis=1, keepdims=True), np.zeros(len(self.usable))
        for shape in (centred, np.abs(centred) - np.abs(centred).mean(axis=1, keepdims=True)):
            scores += ((shape @ wanted.T) ** 2).sum(axis=1) / (np.vecdot(shape, shape) + 1e-12)
        return np.asarray(self.usable[np.argsort(-scores, kind="stable")[:MAX_FEATURES]])

    def _leaves(
        self, tree: Any, features: Array, node: int, splits: tuple[Split, ...]
    ) -> list[Leaf]:
        if tree is None or tree.children_left[node] < 0:
            inside = Leaf(splits, NOBODY).holds(self.x, self.anchors)
            return [Leaf(splits, int(np.append(0, self.rewards @ inside).argmax()) - 1)]
        j = int(features[tree.feature[node]])
        threshold = _round(tree.threshold[node], self.x[j], self.anchors[j])
        left, right = (
            self._leaves(tree, features, child[node], (*splits, Split(j, threshold, is_above)))
            for child, is_above in ((tree.children_left, False), (tree.children_right, True))
        )
        is_idle = len({leaf.offer for leaf in left + right}) == 1
        return [Leaf(splits, left[0].offer)] if is_idle else left + right

    def _earned(self, leaves: list[Leaf]) -> float:
        treated = (leaf for leaf in leaves if leaf.offer != NOBODY)
        return sum(self.rewards[one.offer] @ one.holds(self.x, self.anchors) for one in treated)

    def grow(self) -> list[Leaf]:
        from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

        best, size = self._leaves(None, self.usable, 0, ()), self.x.shape[1]
        fewest = max(MIN_DESCRIBED_CUSTOMERS, int(SMALLEST_LEAF * size))
        options = np.vstack([np.zeros(size), self.rewards])
        regret = options.max(axis=0) - np.sort(options, axis=0)[-2]
        if not len(self.usable) or size < 2 * fewest or not regret.any():
            return best
        gains = options - options.mean(axis=0)
        features = self._likeliest(gains)
        for depth in (2, 3):
            settings = {"max_depth": depth, "min_samples_leaf": fewest, "random_state": 0}
            trees = (
                DecisionTreeClassifier(**settings).fit(
                    self.x[features].T, options.argmax(axis=0), regret
                ),
                DecisionTreeRegressor(**settings).fit(self.x[features].T, gains.T),
            )
            grown = max(
                (self._leaves(one.tree_, features, 0, ()) for one in trees), key=self._earned
            )
            best = grown if self._earned(grown) > WORTH_A_LEVEL * self._earned(best) else best
        return best


def within_budget(leaves: list[Leaf], net: Array, cost: Array, budget: float) -> list[Leaf]:
    """The arrays are each leaf's totals. Those that earn most for their cost go first."""
    kept = list(leaves)
    for i in np.argsort(-net / np.maximum(cost, 1e-300), kind="stable"):
        share = 1.0 if cost[i] <= budget else budget / cost[i]
        kept[i] = replace(kept[i], share_to_treat=share) if share else Leaf(kept[i].splits, NOBODY)
        budget = max(budget - cost[i], 0)
    return kept
