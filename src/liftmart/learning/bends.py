"""Finds the columns along which a linear model's residual curves.

Trees follow a smooth curve only in steps. A few hinges in the final regression take up the rest.
"""

import numpy as np
from scipy.special import chdtrc

from liftmart.arrays import Array

KNOTS = np.array([0.04, 0.12, 0.25, 0.38, 0.5, 0.62, 0.75, 0.88, 0.96])
TESTED_COLUMNS = 40
BY_CHANCE = 1e-4


def hinges(values: Array, knots: list[float]) -> Array:
    return np.vstack([values, np.maximum(values - np.array(knots)[:, None], 0)])


def bent_columns(z: Array, columns: Array, residuals: Array, room: int) -> dict[int, list[float]]:
    """The knots of each, the clearest first. `columns` are in the order in which to test them."""
    left, found = residuals - residuals.mean(axis=1, keepdims=True), []
    for j in columns[:TESTED_COLUMNS]:
        knots = np.unique(np.quantile(z[j], KNOTS, method="lower"))
        if knots := knots[(z[j].min() < knots) & (knots < z[j].max())].tolist():
            basis = np.linalg.qr(np.vstack([z[0], hinges(z[j], knots)]).T)[0][:, 2:]
            statistic = (((left @ basis) ** 2).sum(axis=1) / (left.var(axis=1) + 1e-30)).max()
            if chdtrc(len(knots), statistic) < BY_CHANCE:
                found.append((-statistic, int(j), knots))
    return {j: knots for _, j, knots in sorted(found)[: room // (len(KNOTS) + 1)]}
