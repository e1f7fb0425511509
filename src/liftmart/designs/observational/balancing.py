"""Tilts the controls' weights until they match the takers on what predicts the outcome.

This is entropy balancing (Hainmueller): with u centred on the takers' mean, the rates minimise

    log sum(odds * exp(rates . u)) + penalty / 2 * |rates|^2

The penalty keeps the weights finite where no mix of controls can match. What is left unmatched is
taken off by regression on u, which also gives the estimate its right standard error.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from liftmart.arrays import Array
from liftmart.inference.adjustment import Adjustment, Tilt
from liftmart.inference.rows import Rows
from liftmart.passes.steps import Steps

PENALTY_PER_TAKER = 1.0
MAX_STEPS = 12
CLOSE_ENOUGH = 2e-3  # twice what one more step would gain
MATCHING_ROUNDS = 4
UNWANTED = 1e-4  # the factor for controls whose value no taker has


def _moments(adjustment: Adjustment, everyone: Rows) -> Array:
    """(2, 1 + columns + 1, the same): for takers, then controls, the products of 1, u and r."""
    rows = everyone.adjusted(adjustment).kept
    values = np.vstack([np.ones_like(rows.took), rows.balanced, rows.residual])
    takers, weight = values[:, rows.took > 0], rows.stands_for[rows.took > 0]
    return np.array([(takers * weight) @ takers.T, (values * rows.odds_weight) @ values.T])


def _mean_and_covariance(moments: Array) -> tuple[Array, Array]:
    mean = moments[0, 1:] / moments[0, 0]
    return mean, moments[1:, 1:] / moments[0, 0] - np.outer(mean, mean)


def _tilt(adjustment: Adjustment) -> Steps[Adjustment]:
    """Newton's method, with one pass for each step."""
    tilt = adjustment.tilt
    assert tilt is not None
    least, step, penalty = np.inf, np.zeros_like(tilt.rates), None
    best = tilt
    for _ in range(MAX_STEPS):
        takers, controls = yield partial(_moments, replace(adjustment, tilt=tilt))
        if not (takers[0, 0] > 0 and controls[0, 0] > 0):
            break
        target, taker_spread = _mean_and_covariance(takers)
        mean, spread = _mean_and_covariance(controls)
        target, gap, scatter = target[:-1], (mean - target)[:-1], spread[:-1, :-1]
        if penalty is None:
            variance = np.maximum(np.diag(taker_spread + spread)[:-1] / 2, 1e-8)
            penalty = PENALTY_PER_TAKER * variance / takers[0, 0] + 1e-6 * variance
        excess = np.log(controls[0, 0] / takers[0, 0])
        loss = excess - tilt.log_factor - tilt.rates @ target + penalty @ tilt.rates**2 / 2
        if loss > least:
            step /= 2
            tilt = replace(
                best, rates=best.rates + step, log_factor=best.log_factor - float(step @ target)
            )
            continue
        hessian, slope = scatter + np.diag(penalty), gap + penalty * tilt.rates
        step = -np.linalg.solve(hessian, slope)
        more = np.linalg.solve(hessian, spread[:-1, -1])
        level = tilt.level + mean[-1] - more @ mean[:-1]
        least = loss
        best = replace(
            tilt, slopes=tilt.slopes + more, log_factor=tilt.log_factor - excess, level=level
        )
        log_factor = best.log_factor - float(step @ mean[:-1] + step @ scatter @ step / 2)
        tilt = replace(best, rates=best.rates + step, log_factor=log_factor)
        if -step @ slope < CLOSE_ENOUGH:
            return replace(adjustment, tilt=tilt)
    return replace(adjustment, tilt=best)


def _match(adjustment: Adjustment, position: int) -> Steps[Adjustment]:
    """Gives each value's controls its takers' weight, and takes its mean residual off."""
    matching = adjustment.matchings[position]

    def sums(everyone: Rows) -> Array:
        rows = everyone.adjusted(adjustment).kept
        took, odds, residual = rows.taker_weight, rows.odds_weight, rows.residual
        values = (
            rows.stands_for,
            took,
            odds,
            rows.weighted(residual),
            took * residual,
            odds * residual,
        )
        place = rows.matched[position][1]
        return np.array([np.bincount(place, row, len(matching.keys)) for row in values])

    size, takers, odds, residual, of_takers, of_controls = yield sums
    factors = np.where(takers > 0, takers / np.maximum(odds, 1e-12), 0)
    effect = (of_takers - factors * of_controls).sum() / max(takers.sum(), 1e-12)
    matchings = list(adjustment.matchings)
    matchings[position] = replace(
        matching,
        factors=np.where(takers > 0, matching.factors * factors, UNWANTED),
        levels=matching.levels + (residual - effect * takers) / np.maximum(size, 1e-12),
    )
    return replace(adjustment, matchings=tuple(matchings))


def balance(adjustment: Adjustment, anchors: list[str], with_log_odds: bool) -> Steps[Adjustment]:
    """With codes to match on, the tilt and the matchings take turns."""
    zeros = np.zeros(1 + len(anchors) + with_log_odds)
    adjustment = yield from _tilt(
        replace(adjustment, tilt=Tilt(anchors, with_log_odds, zeros, zeros))
    )
    for turn in range(MATCHING_ROUNDS if adjustment.matchings else 0):
        if turn:
            adjustment = yield from _tilt(adjustment)
        for position in range(len(adjustment.matchings)):
            adjustment = yield from _match(adjustment, position)
    return adjustment


def overfitting(adjustment: Adjustment) -> Steps[float]:
    """The factor on the standard error for the slopes and levels that these same rows gave."""
    if adjustment.tilt is None:
        return 1.0
    n_slopes = len(adjustment.tilt.slopes)

    def sums(everyone: Rows) -> Array:
        rows = everyone.kept
        squares = (rows.taker_weight + rows.odds_weight) ** 2
        used = sum((1 / m.sizes[place] for m, place in rows.matched), np.zeros_like(squares))
        odds = rows.odds_weight
        return np.array([squares.sum(), squares @ np.minimum(used, 0.5), odds.sum(), odds @ odds])

    whole, lost, odds, odds_squared = yield sums
    return float(np.sqrt(whole / (whole - lost) * (1 + n_slopes * odds_squared / odds**2)))
