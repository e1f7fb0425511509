"""The ATT as a share of what the takers would have had anyway, with its own interval.

With b the baseline and L = ATT / b, the influence function of L is that of ATT - L b, over b:

    mean(r - L m0 | takers) - (1 + L) weighted mean(r | controls)
"""

import numpy as np

from liftmart.arrays import Array
from liftmart.findings import Row
from liftmart.inference.estimate import Estimate
from liftmart.inference.rows import Rows
from liftmart.passes.steps import Steps


def lift(att: Estimate, baseline: float) -> Steps[Row]:
    if baseline <= att.critical_value * att.std_error:  # a share of what may be 0 has no bounds
        return {}
    ratio = att.value / baseline

    def moments(everyone: Rows) -> tuple[Array, Array]:
        rows = everyone.kept
        took, odds, residual = rows.taker_weight, rows.odds_weight, rows.residual
        of_takers = residual - ratio * (rows.y - residual)
        terms = np.array([took * of_takers, took, odds * residual, odds])
        return terms.sum(axis=1), rows.meat(terms)

    (taker_sum, takers, control_sum, odds), meat = yield moments
    of_controls = -(1 + ratio) * np.array([1, -control_sum / odds]) / odds
    slopes = np.array([1 / takers, -taker_sum / takers**2, *of_controls])
    error = att.widening * np.sqrt(max(slopes @ meat @ slopes, 0))
    if att.variance_floored:
        error = max(error, att.std_error)
    reach = att.critical_value * error / baseline
    return {"lift": ratio, "lift_ci_low": ratio - reach, "lift_ci_high": ratio + reach}
