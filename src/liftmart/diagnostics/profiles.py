"""What sets groups of customers apart: the top and bottom tenth by effect, and K-means clusters."""

import numpy as np

from liftmart.arrays import Array
from liftmart.diagnostics.feature_means import Means
from liftmart.effects.customer_models import CustomerModel
from liftmart.effects.estimate import Row
from liftmart.effects.rows import Rows
from liftmart.learning.design import Design
from liftmart.limits import MIN_DESCRIBED_CUSTOMERS
from liftmart.passes.block import Block
from liftmart.passes.study import Study

TENTH_FEATURES = 20
CLUSTER_FEATURES = 10


def tenth_weights(model: CustomerModel, tenths: tuple[float, float], rows: Rows) -> Array:
    takers = rows.kept_takers
    effect, _ = model.effects(takers)
    weights = np.zeros((3, len(rows.block.key)))
    weights[:, takers.positions] = effect <= tenths[0], effect >= tenths[1], np.ones_like(effect)
    return weights


def tenth_table(study: Study, design: Design, comparison: int, means: Means) -> list[Row]:
    listed = design.usable(study.n_visible(comparison), logs=False)[1:] & (means.variance[2] > 1e-4)
    gap = listed * (means.mean[1] - means.mean[0]) / np.sqrt(np.maximum(means.variance[2], 1e-4))
    names, (bottom, top, everyone) = design.names(study.features), means.in_units(design)
    return [
        {
            "feature": names[j],
            "top_mean": top[j],
            "bottom_mean": bottom[j],
            "taker_mean": everyone[j],
            "difference": gap[j],
        }
        for j in np.argsort(-np.abs(gap))[:TENTH_FEATURES]
        if listed[j] and means.weight.min() >= MIN_DESCRIBED_CUSTOMERS
    ]


def cluster_weights(clusters: int, block: Block) -> Array:
    closeness = block.arrays[f"closeness/{clusters}"]
    return np.asarray(closeness.argmax(axis=0) == np.arange(len(closeness))[:, None])


def cluster_table(study: Study, design: Design, means: Means) -> list[Row]:
    listed = design.usable(len(study.features) - study.n_window_features, logs=False)[1:]
    names, units = design.names(study.features), means.in_units(design)
    return [
        {
            "cluster_number": cluster + 1,
            "n_customers": round(means.weight[cluster]),
            "feature": names[j],
            "cluster_mean": units[cluster, j],
            "overall_mean": design.centre[j],
            "difference": standardised[j],
        }
        for cluster, standardised in enumerate(means.mean * listed)
        for j in np.argsort(-np.abs(standardised))[:CLUSTER_FEATURES]
        if listed[j] and means.weight[cluster] >= MIN_DESCRIBED_CUSTOMERS
    ]
