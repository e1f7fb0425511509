"""The headline estimator, a difference of weighted means.

With r = Y - m0(X) and odds o = e / (1 - e), over the customers kept after trimming:

    ATT = mean(r | takers) - sum(o r | controls) / sum(o | controls)
    ATE = mean(m1 - m0) + weighted mean(Y - m1 | takers; 1/e) - weighted mean(r | controls; 1/(1-e))
"""

from liftmart.inference.rows import Rows
from liftmart.inference.weighted_means import Terms, ate_terms, att_terms

METHOD = "doubly_robust"


def doubly_robust_terms(everyone: Rows) -> Terms:
    return (att_terms if everyone.study.keys.estimand == "ATT" else ate_terms)(everyone)
