"""What sets apart the top and bottom tenth of the takers by effect."""

import numpy as np

from liftmart.arrays import Array
from liftmart.findings import Row
from liftmart.heterogeneity.customer_models import CustomerModel
from liftmart.inference.adjustment import Adjustment
from liftmart.inference.feature_means import Means
from liftmart.inference.rows import Rows
from liftmart.learning.expansion import Expansion
from liftmart.limits import MIN_DESCRIBED_CUSTOMERS
from liftmart.passes.study import Study

TENTH_FEATURES = 20


def tenth_weights(
    model: CustomerModel, tenths: tuple[float, float], adjustment: Adjustment, rows: Rows
) -> Array:
    takers = rows.adjusted(adjustment).kept_takers
    effect, _ = model.effects(takers)
    weights = np.zeros((3, len(rows.block.key)))
    weights[:, takers.positions] = effect <= tenths[0], effect >= tenths[1], np.ones_like(effect)
    return weights


def tenth_table(study: Study, expansion: Expansion, comparison: int, means: Means) -> list[Row]:
    listed = expansion.usable(study.n_visible(comparison), logs=False)[1:] & (
        means.variance[2] > 1e-4
    )
    gap = listed * (means.mean[1] - means.mean[0]) / np.sqrt(np.maximum(means.variance[2], 1e-4))
    names, (bottom, top, everyone) = expansion.names(study.features), means.in_units(expansion)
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
