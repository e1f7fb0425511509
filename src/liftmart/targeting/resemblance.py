"""How a table of other customers differs from the study, so that the study can stand in for it.

A small tree sorts both into groups, and splits only where their shares clearly differ. Each group's
rows in the study then count for as much as that group does in the table.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from liftmart.arrays import Array
from liftmart.passes.block import Block, uniform
from liftmart.passes.steps import Passes, Reservoir

SAMPLED_CELLS, SAMPLED_ROWS = 4_000_000, 20_000
MAX_GROUPS, SMALLEST_GROUP, FEWEST_PEERS = 16, 5, 30
CLEAR_SPLIT = 30  # its likelihood ratio statistic


def sample_size(n_features: int) -> int:
    return int(np.clip(SAMPLED_CELLS // (n_features + 1), 2_000, SAMPLED_ROWS))


@dataclass(frozen=True)
class Resemblance:
    tree: Any
    features: Array
    weights: Array  # by node; 0 where the study has too few to go by

    def weight(self, block: Block) -> Array:
        return np.asarray(self.weights[self.tree.apply(block.x[self.features].T)])

    @property
    def differs_most(self) -> int:
        return int(self.features[self.tree.feature_importances_.argmax()])


def _sample(features: Array, block: Block) -> Reservoir:
    weight = np.ones(len(block.key), np.float32) if block.weight is None else block.weight
    rows = np.vstack([weight, block.x[features]])
    return Reservoir.of(sample_size(len(features)), uniform(block.key, 4), rows)


def resemblance(study: Passes, others: Passes, features: Array) -> Resemblance | None:
    """None if the two look alike."""
    from sklearn.tree import DecisionTreeClassifier

    ours, theirs = (one.total(partial(_sample, features)).values for one in (study, others))
    x = np.hstack([ours[1:], theirs[1:]]).T
    is_other = np.arange(len(x)) >= ours.shape[1]
    if not (len(features) and is_other.any()):
        return None
    tree = DecisionTreeClassifier(
        criterion="entropy",
        max_leaf_nodes=MAX_GROUPS,
        min_samples_leaf=SMALLEST_GROUP,
        min_impurity_decrease=CLEAR_SPLIT / (2 * np.log(2) * len(x)),
        random_state=0,
    ).fit(x, is_other)
    size, group = tree.tree_.node_count, tree.apply(x)
    if size == 1:
        return None
    in_study = np.bincount(group[~is_other], ours[0], size) / ours[0].sum()
    ratios = np.bincount(group[is_other], minlength=size) / is_other.sum() / (in_study + 1e-12)
    lacks_peers = (np.bincount(group[~is_other], minlength=size) < FEWEST_PEERS) & (ratios > 1)
    # The table is only sampled, so a group that it seems to lack may have a few.
    return Resemblance(tree, features, np.where(lacks_peers, 0, np.maximum(ratios, 1e-6)))
