"""Bands that hold for many estimates at once, by the Gaussian multiplier bootstrap."""

from functools import cache

import numpy as np
from scipy.special import ndtr, ndtri, stdtrit

from liftmart.arrays import Array
from liftmart.findings import Row
from liftmart.inference.estimate import Estimate

BAND_DRAWS = 10_000


@cache
def _normal_draws(size: int) -> Array:
    return np.random.default_rng(0).standard_normal((size, BAND_DRAWS), np.float32)


def largest_by_chance(covariance: Array) -> Array:
    """Draws of the largest error among the estimates, in standard errors."""
    errors = np.sqrt(np.maximum(np.diag(covariance), 1e-300))
    spectrum, vectors = np.linalg.eigh(covariance / errors / errors[:, None])
    draws = (vectors * np.sqrt(np.maximum(spectrum, 0))) @ _normal_draws(len(errors))
    return np.asarray(np.abs(draws).max(axis=0))


def band_factor(covariance: Array) -> float:
    """The standard errors that a 95% band must reach."""
    return float(max(np.quantile(largest_by_chance(covariance), 0.95), ndtri(0.975)))


def with_band(found: Estimate, factor: float) -> Row:
    reach = stdtrit(found.degrees_of_freedom, ndtr(factor)) * found.std_error
    return found.interval() | {"band_low": found.value - reach, "band_high": found.value + reach}


# The row of the point that the others are measured from.
REFERENCE = dict.fromkeys(
    ("estimate", "std_error", "ci_low", "ci_high", "band_low", "band_high"), 0.0
)
