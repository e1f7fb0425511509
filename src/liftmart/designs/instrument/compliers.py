"""Who the compliers are: those who take the action if offered, and not otherwise.

No one of them can be named. But a row's doubly robust score for the first stage is, on average,
its chance of being one, so it weights the features to their mean among compliers.
"""

import numpy as np

from liftmart.arrays import Array
from liftmart.findings import Row
from liftmart.inference.feature_means import Means
from liftmart.inference.rows import Rows
from liftmart.inference.weighted_means import ate_terms
from liftmart.learning.expansion import Expansion
from liftmart.passes.study import Study

LISTED_FEATURES = 20
EVERYONE, COMPLIERS, OFFERED, NOT_OFFERED = range(4)


def weights(rows: Rows) -> Array:
    """The rows' outcome is the action."""
    terms, found = ate_terms(rows), np.zeros((4, len(rows.block.key)))
    found[EVERYONE, terms.rows.place] = terms.weights[2]
    found[COMPLIERS, terms.rows.place] = (terms.weights * terms.values).sum(axis=0)
    found[OFFERED:, rows.place] = rows.weighted(rows.arms)
    return found


def gaps(means: Means, expansion: Expansion, first: int, second: int) -> Array:
    """For each column, in standard deviations."""
    listed = expansion.usable(len(expansion.fill), logs=False)[1:]
    return np.asarray(listed * (means.mean[first] - means.mean[second]))


def profile_rows(study: Study, expansion: Expansion, means: Means) -> list[Row]:
    gap, units = gaps(means, expansion, COMPLIERS, EVERYONE), means.in_units(expansion)
    names = expansion.names(study.features)
    return [
        {
            "feature": names[j],
            "complier_mean": units[COMPLIERS, j],
            "overall_mean": units[EVERYONE, j],
            "difference": gap[j],
        }
        for j in np.argsort(-np.abs(gap))[:LISTED_FEATURES]
        if gap[j]
    ]
