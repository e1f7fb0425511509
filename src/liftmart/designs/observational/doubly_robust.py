"""The headline estimator, and the naive difference. Both are differences of weighted means.

With r = Y - m0(X) and odds o = e / (1 - e), over the customers kept after trimming:

    ATT = mean(r | takers) - sum(o r | controls) / sum(o | controls)
    ATE = mean(m1 - m0) + weighted mean(Y - m1 | takers; 1/e) - weighted mean(r | controls; 1/(1-e))
"""

import numpy as np

from liftmart.inference.rows import Rows
from liftmart.inference.weighted_means import Terms, att_terms

METHOD = "doubly_robust"


def doubly_robust_terms(everyone: Rows) -> Terms:
    rows = everyone.kept
    if rows.study.keys.estimand == "ATT":
        return att_terms(everyone)
    with_action = rows.predicted("taker_outcome")
    gap = with_action - rows.predicted("control_outcome")
    weights = np.array([*rows.arm_weights, np.ones_like(gap)])
    return Terms(rows, rows.arms, weights, np.array([rows.y - with_action, -rows.residual, gap]))


def naive_terms(rows: Rows) -> Terms:
    return Terms(rows, rows.arms, rows.arms, np.array([rows.y, -rows.y]))
