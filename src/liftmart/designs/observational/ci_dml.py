"""The paper's estimator: weighted least squares of one residual on the other.

    Y - E[Y|X] = (D - e) psi(X)'b + error

with weights D + (1-D) e/(1-e) for the ATT, D/e + (1-D)/(1-e) for the ATE, and the HC0 sandwich.
psi = 1 gives the average effect; psi = closeness to K-means centres gives `pca_kmeans` effects.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from liftmart.arrays import Array
from liftmart.inference.estimate import Estimate
from liftmart.inference.rows import Rows
from liftmart.passes.steps import Span, Steps

PAPER_ALPHA = 0.001

Basis = Callable[[Rows], Array]


@dataclass(frozen=True)
class Support:
    """The propensities that both arms cover, and the factor that makes mean(e) equal mean(D)."""

    low: float
    high: float
    alpha: float
    factor: float = 1.0

    def keeps(self, propensity: Array) -> Array:
        rescaled = propensity * self.factor
        inside = (rescaled >= self.alpha) & (rescaled <= 1 - self.alpha)
        return np.asarray(inside & (propensity >= self.low) & (propensity <= self.high))


@dataclass(frozen=True)
class Regression:
    coefficients: Array
    covariance: Array
    n_treated: int
    n_control: int


def common_support(alpha: float | None) -> Steps[Support]:
    alpha = alpha or PAPER_ALPHA
    spans = yield lambda rows: tuple(
        Span.of(rows.paper_propensity[rows.took == arm]) for arm in (0, 1)
    )
    low = max(alpha, *(float(span.low) for span in spans))
    high = min(1 - alpha, *(float(span.high) for span in spans))
    support = Support(low, high, alpha)

    def totals(rows: Rows) -> tuple[Array, Array]:
        kept = rows.weighted(support.keeps(rows.paper_propensity))
        return rows.took @ kept, rows.paper_propensity @ kept

    takers, expected = yield totals
    return Support(low, high, alpha, takers / expected if expected else 1.0)


def regress(support: Support, basis: Basis) -> Steps[Regression | None]:
    def pieces(everyone: Rows) -> tuple[Rows, Array, Array, Array]:
        rows = everyone.where(support.keeps(everyone.paper_propensity))
        took, e = rows.took, rows.paper_propensity * support.factor
        weight = rows.weighted(took / e + (1 - took) / (1 - e))
        if rows.study.keys.estimand == "ATT":
            weight *= e
        return rows, basis(rows) * (took - e), weight, rows.y - rows.predicted("pooled_outcome")

    def normal_equations(everyone: Rows) -> tuple[Array, Array, float, int]:
        rows, x, weight, y = pieces(everyone)
        return (x * weight) @ x.T, x @ (weight * y), rows.took.sum(), len(y)

    gram, moment, takers, size = yield normal_equations
    if min(takers, size - takers) < 2:
        return None
    bread = np.linalg.pinv(gram, rcond=1e-13, hermitian=True)
    coefficients = bread @ moment

    def meat(everyone: Rows) -> Array:
        rows, x, weight, y = pieces(everyone)
        return rows.meat(x * (weight * (y - coefficients @ x)))

    covariance = bread @ (yield meat) @ bread
    return Regression(coefficients, covariance, int(takers), int(size - takers))


def average_effect(support: Support) -> Steps[Estimate | None]:
    fit = yield from regress(support, lambda rows: np.ones((1, len(rows.took))))
    if fit is None:
        return None
    error = float(np.sqrt(fit.covariance[0, 0]))
    return Estimate(float(fit.coefficients[0]), error, fit.n_treated, fit.n_control)
