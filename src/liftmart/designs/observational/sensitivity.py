"""How strong an unmeasured confounder would have to be to change the conclusion.

After Chernozhukov, Cinelli, Newey, Sharma and Syrgkanis, "Long Story Short". A confounder that
explains a share s of what is left of both the outcome and the weights moves the estimate by at most

    sqrt(sigma2 nu2) * s / sqrt(1 - s)

where sigma2 is the outcome's residual variance and nu2 the second moment of the weights.
"""

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtri

from liftmart.arrays import Array
from liftmart.designs.observational.doubly_robust import doubly_robust_terms
from liftmart.findings import Row
from liftmart.inference.estimate import Estimate
from liftmart.inference.rows import Rows
from liftmart.passes.steps import Steps

STRENGTHS = (0.01, 0.03, 0.05, 0.1)
ONE_SIDED = float(ndtri(0.95))


def _elements(rows: Rows, effect: float, taker_share: float) -> Array:
    """(3, rows): squared errors; nu2's debiased score; and its plain score, always positive."""
    took, e, weight = rows.took, rows.propensity, np.add(*rows.arm_weights)
    if rows.study.keys.estimand == "ATE":
        error = np.where(took > 0, rows.y - rows.predicted("taker_outcome"), rows.residual)
        functional = 1 / e + 1 / (1 - e)
    else:
        error = rows.residual - took * effect
        weight, functional = weight / taker_share, took / (1 - e) / taker_share**2
    weight = weight / rows.stands_for
    return np.array([error**2, 2 * functional - weight**2, weight**2])


def sensitivity(found: Estimate) -> Steps[list[Row]]:
    takers, size = yield lambda rows: (rows.kept.taker_weight.sum(), rows.kept.stands_for.sum())
    share = takers / size

    def sums(everyone: Rows) -> tuple[Array, Array, Array, int]:
        terms = doubly_robust_terms(everyone)
        elements = _elements(everyone.kept, found.value, share) @ everyone.kept.stands_for
        weighted, is_tilted = np.vecdot(terms.weights, terms.values), bool(everyone.adjustment.tilt)
        return elements, terms.weights.sum(axis=1), weighted, is_tilted

    elements, totals, weighted, is_tilted = yield sums
    means = elements / size
    chosen = 1 if means[1] > 0 and not is_tilted else 2  # tilted weights are no longer the odds
    reach = np.sqrt(means[0] * means[chosen])
    if not reach > 0:
        return []

    def meat(everyone: Rows) -> Array:
        terms = doubly_robust_terms(everyone)
        rows = everyone.kept
        deviation = rows.weighted(_elements(rows, found.value, share) - means[:, None])
        of_reach = (means[0] * deviation[chosen] + means[chosen] * deviation[0]) / (
            2 * reach * size
        )
        of_effect = terms.influence((weighted / totals)[:, None], totals[:, None]).sum(axis=0)
        return terms.rows.meat(np.array([of_effect, of_reach]))

    covariance = yield meat
    covariance[0, 0] = found.std_error**2  # carries the variance floor

    def bound(strength: float, side: float, errors: float) -> float:
        mix = np.array([1, side * strength / np.sqrt(1 - strength)])
        return float(found.value + mix[1] * reach + side * errors * np.sqrt(mix @ covariance @ mix))

    def robustness(errors: float) -> float:
        toward_zero = -1.0 if found.value > 0 else 1.0

        def margin(strength: float) -> float:
            return -toward_zero * bound(strength, toward_zero, errors)

        top = 1 - 1e-12
        return 0.0 if margin(0) <= 0 else 1.0 if margin(top) > 0 else float(brentq(margin, 0, top))

    values = {"robustness_value": robustness(0), "robustness_value_ci": robustness(ONE_SIDED)}
    return [
        values
        | {
            "confounder_strength": strength,
            "bound_low": bound(strength, -1, 0),
            "bound_high": bound(strength, 1, 0),
            "ci_low": bound(strength, -1, ONE_SIDED),
            "ci_high": bound(strength, 1, ONE_SIDED),
        }
        for strength in STRENGTHS
    ]
