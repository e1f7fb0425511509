"""Tests the effect score on customers it never saw.

For a basis psi of the score, b solves

    sum psi [(D - (1 - D) c o) r - D psi'b] = 0,    c = takers / sum of the controls' odds

so an error in m0 that varies with the score is cancelled by the weighted controls, and the
takers' mean effect equals the ATT.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import ndtr

from liftmart.arrays import Array
from liftmart.findings import Row
from liftmart.heterogeneity.customer_models import Projection, ScoreScale
from liftmart.inference.estimate import Estimate
from liftmart.inference.rows import Rows
from liftmart.passes.block import held_out, uniform
from liftmart.passes.steps import Reservoir, Steps, gather, on
from liftmart.passes.study import FOLDS

# Each fold's score is learned from the others, which ties the folds together and makes the plain
# 1.96 fire too often. Every interval here uses this wider value.
CRITICAL_VALUE = 2.58
GROUPS = 5
SCALE_SAMPLE = 5_000

# Where each basis lies in the stacked one.
LINE, AUTOC, GROUP = [0, 1], [0, 2], list(range(3, 3 + GROUPS))


@dataclass(frozen=True)
class Ranking:
    scales: list[ScoreScale]
    slope_error: float
    z: float  # of the slope, the median over the repeats
    evidence: Row
    groups: list[Row]
    targeting: list[Row]


def _score_scales(repeats: int) -> Steps[list[ScoreScale]]:
    def sample(everyone: Rows) -> Reservoir:
        rows = everyone.kept_takers
        folds = held_out(rows.take(rows.block.group), rows.study)[: repeats * FOLDS]
        folds = folds.reshape(repeats, FOLDS, -1)
        values = np.array([rows.scores, folds.argmax(axis=1)])
        return Reservoir.of(SCALE_SAMPLE, uniform(rows.take(rows.block.key), 4), values)

    scores, folds = (yield sample).values
    scales = []
    for repeat, (score, fold) in enumerate(zip(scores, folds.astype(int), strict=True)):
        means = np.bincount(fold, score, FOLDS) / np.maximum(np.bincount(fold, minlength=FOLDS), 1)
        centred = score - means[fold]
        # Rounding error in a constant score must not be stretched into a ranking.
        spread = centred.std() if centred.std() > 1e-5 * np.abs(score).max() else np.inf
        percentiles = np.percentile(centred / spread, np.arange(101))
        scales.append(
            ScoreScale(repeat=repeat, fold_means=means, spread=spread, percentiles=percentiles)
        )
    return scales


def _line(scale: ScoreScale, rows: Rows) -> Array:
    return np.array([np.ones(len(rows.positions)), scale.centred(rows)])


def _stacked_basis(scale: ScoreScale, rows: Rows) -> Array:
    score = scale.centred(rows)
    rank = np.searchsorted(scale.percentiles[1:-1], score)
    # The area under the targeting curve is the covariance of the effect with this weight.
    priority = -np.log1p(-(np.arange(100) + 0.5) / 100)[rank]
    return np.vstack(
        [np.ones_like(score), score, priority, rank * GROUPS // 100 == np.arange(GROUPS)[:, None]]
    )


def project(
    basis_of: Callable[[Rows], Array], parts: list[list[int]], widening: float
) -> Steps[tuple[list[Projection], Array]]:
    """A projection on each part of the basis, and the basis's second moments among takers."""

    def moments(everyone: Rows) -> tuple[Array, Array, Array, float, float]:
        rows = everyone.kept
        basis, took = basis_of(rows), rows.took > 0
        return (
            rows.weighted(basis)[:, took] @ basis[:, took].T,
            basis @ (rows.taker_weight * rows.residual),
            basis @ (rows.odds_weight * rows.residual),
            rows.taker_weight.sum(),
            rows.odds_weight.sum(),
        )

    gram, of_takers, of_controls, takers, odds = yield moments
    control_mean = of_controls / odds
    breads = [
        np.linalg.pinv(gram[np.ix_(part, part)], rcond=1e-10, hermitian=True) for part in parts
    ]
    solved = [
        bread @ (of_takers - takers * control_mean)[part]
        for bread, part in zip(breads, parts, strict=True)
    ]

    def meats(everyone: Rows) -> tuple[Array, ...]:
        rows = everyone.kept
        basis, signed = basis_of(rows), rows.taker_weight - rows.odds_weight * takers / odds
        return tuple(
            rows.meat(
                basis[part] * (signed * rows.residual - rows.taker_weight * (b @ basis[part]))
                - control_mean[part, None] * signed
            )
            for part, b in zip(parts, solved, strict=True)
        )

    fillings = yield meats
    return [
        Projection(coefficients=b, covariance=widening**2 * bread @ meat @ bread)
        for b, bread, meat in zip(solved, breads, fillings, strict=True)
    ], gram / takers


def _over_repeats(name: str, fits: list[Projection], position: int, factors: Array) -> Row:
    values = factors * [fit.coefficients[position] for fit in fits]
    variances = factors**2 * [fit.covariance[position, position] for fit in fits]
    value, error = np.median(values), np.sqrt(max(np.median(variances), 0))
    reach = CRITICAL_VALUE * error
    return {name: value, f"{name}_ci_low": value - reach, f"{name}_ci_high": value + reach}


def rank(repeats: int, att: Estimate) -> Steps[Ranking]:
    scales = yield from _score_scales(repeats)
    steps = {}
    for scale in scales:
        steps["all", scale.repeat] = project(
            partial(_stacked_basis, scale), [AUTOC, GROUP], att.widening
        )
        line = project(partial(_line, scale), [LINE], att.widening)
        steps["line", scale.repeat] = on(Rows.by_precision, line)
    done = yield from gather(steps)
    found = {repeat: done["all", repeat] for repeat in range(repeats)}
    autocs, groups = map(list, zip(*(fits for fits, _ in found.values()), strict=True))
    lines = [done["line", repeat][0][0] for repeat in range(repeats)]
    moments = np.array([second for _, second in found.values()])
    spreads = np.array([scale.spread for scale in scales])
    z = np.median(
        [fit.coefficients[1] / np.sqrt(max(fit.covariance[1, 1], 1e-300)) for fit in lines]
    )
    evidence = (
        {"slope_z": z, "p_value": ndtr(-z)}
        | _over_repeats("slope", lines, 1, 1 / spreads)
        | _over_repeats("autoc", autocs, 1, moments[:, 2, 2] - moments[:, 0, 2] ** 2)
    )
    shares = moments[:, 0, GROUP]
    sizes = np.where(np.isfinite(spreads), spreads, 0)[:, None]
    predicted = att.value + (moments[:, 1, GROUP] * sizes / np.maximum(shares, 1e-12)).mean(axis=0)
    table = [
        {
            "effect_group": g + 1,
            "share_of_takers": shares[:, g].mean(),
            "predicted_effect": predicted[g],
        }
        | _over_repeats("measured_effect", groups, g, np.ones(repeats))
        for g in range(GROUPS)
        if shares[:, g].min() > 0
    ]
    error = (evidence["slope_ci_high"] - evidence["slope"]) / 1.96
    return Ranking(
        scales, float(error) or np.inf, float(z), evidence, table, _targeting(groups, shares)
    )


def _targeting(groups: list[Projection], shares: Array) -> list[Row]:
    """The mean effect of the best fifth of the takers, the best two fifths, and so on."""
    if not shares.min() > 0:
        return []
    rows = []
    for count in range(1, GROUPS + 1):
        top = shares * (np.arange(GROUPS) >= GROUPS - count)
        fits = []
        for fit, of_top, of_all in zip(groups, top, shares, strict=True):
            mix = np.array([of_top / of_top.sum(), of_top / of_top.sum() - of_all])
            covariance = mix @ fit.covariance @ mix.T
            fits.append(Projection(coefficients=mix @ fit.coefficients, covariance=covariance))
        ones = np.ones(len(fits))
        rows.append(
            {"top_percent": 100 * count // GROUPS, "share_of_takers": top.sum(axis=1).mean()}
            | _over_repeats("effect", fits, 0, ones)
            | _over_repeats("gain_over_random", fits, 1, ones)
        )
    return rows
