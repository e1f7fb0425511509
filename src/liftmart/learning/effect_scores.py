"""Learns which takers gain most, from their residuals Y - m0(X), inside each training set.

The residuals use that training set's own m0, so a customer's score owes nothing to their fold.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from liftmart.arrays import Array
from liftmart.learning import boosting
from liftmart.learning.models import ComparisonFits, ScoreFit, SparkMl, TargetFit, refined
from liftmart.learning.profile import Profile
from liftmart.learning.refining import on_driver, validates
from liftmart.learning.targets import usable_outcomes
from liftmart.learning.trees_library import has_lightgbm
from liftmart.passes.block import TAKER
from liftmart.passes.samples import Sample, on_samples, sampling_rates
from liftmart.passes.steps import Blocks
from liftmart.passes.study import Study

MIN_TAKERS = 50  # below this a ranking can't be both learned and tested
MAX_TAKERS = 30_000
EXACT_RIDGE_SIZE = 300
# A larger column is penalised less. A free coefficient on m0 lets the score be a difference of
# two outcome models where the takers' outcome is simpler than their effect.
BASELINE_WEIGHT = 10.0


def score(fit: ScoreFit, split: int, x: Array, linear_part: Array, baseline: Array) -> Array:
    index = linear_part + fit.coefficients[split, -1] * baseline
    trees = fit.trees[split]
    return trees.predict(np.vstack([x, baseline.astype(np.float32)]), index) if trees else index


def leave_one_out_ridge(rows: Array, values: Array, penalties: Array) -> tuple[float, Array]:
    """The intercept and slopes that scikit-learn's RidgeCV gives, in a quarter of its time."""
    means = rows.mean(axis=0, dtype=float)
    centred, target = rows - means, values - values.mean(dtype=float)
    spectrum, vectors = np.linalg.eigh(centred.T @ centred)
    rotated = centred @ vectors
    shrinkage = 1 / (spectrum[:, None] + penalties)
    slopes = shrinkage * (target @ rotated)[:, None]
    errors = target[:, None] - rotated @ slopes
    errors /= 1 - 1 / len(rows) - np.square(rotated, out=rotated) @ shrinkage
    best = vectors @ slopes[:, np.argmin((errors**2).sum(axis=0))]
    return values.mean(dtype=float) - means @ best, best


def _ridge(rows: Array, values: Array, validates: Array) -> tuple[float, Array]:
    from sklearn.linear_model import Ridge, RidgeCV

    penalties = len(values) * 4.0 ** np.arange(5, -7, -1)
    if rows.shape[1] <= min(len(rows), EXACT_RIDGE_SIZE):
        return leave_one_out_ridge(rows, values, penalties)
    if len(rows) <= EXACT_RIDGE_SIZE or not 0 < validates.sum() < len(values):
        ridge = RidgeCV(penalties).fit(rows.astype(float), values)
        return ridge.intercept_, ridge.coef_
    # Leave-one-out takes cubic time. This stops at the first penalty that validates worse.
    inner, held, best = rows[~validates], rows[validates], (np.inf, penalties[0])
    for penalty in penalties[2:]:
        trial = Ridge(penalty, solver="lsqr", tol=1e-3).fit(inner, values[~validates])
        if (loss := np.mean((trial.predict(held) - values[validates]) ** 2)) >= best[0]:
            break
        best = loss, penalty
    ridge = Ridge(best[1], solver="lsqr", tol=1e-3).fit(rows, values)
    return ridge.intercept_, ridge.coef_


@dataclass(frozen=True)
class _ScoreLearner:
    study: Study
    profile: Profile
    spark_ml: SparkMl | None = None

    def __call__(
        self, sample: Sample, job: tuple[TargetFit, int]
    ) -> tuple[Array, boosting.Trees | None]:
        control_fit, split = job
        target, expansion = control_fit.target, self.profile.expansion
        train = ~sample.held_out[split]
        coefficients = np.zeros(expansion.width + 1, np.float32)
        if train.sum() < 5:
            return coefficients, None
        x = np.compress(train, sample.x[: self.study.n_visible(target.comparison)], axis=1)
        z = np.compress(train, sample.expanded(expansion.expand), axis=1)
        linear = control_fit.linear.coefficients[split] @ z
        baseline = refined(control_fit.refinements[split], x, z, linear)
        # Tasks can't call Spark ML, so its m0 makes the residual, and the linear one the feature.
        m0 = baseline
        if self.spark_ml:
            m0 = refined(control_fit.refinements[split], x, z, linear, self.spark_ml)
        if target.is_rate:
            baseline = m0 = expit(baseline)
        residual = self.profile.outcomes.target(sample.y)[target.outcome, train] - m0
        columns = np.flatnonzero(expansion.usable(len(x), logs=True))[1:]
        stretch = BASELINE_WEIGHT / max(baseline.std(), 0.1 * residual.std(), 1e-6)
        rows = np.vstack([z[columns], stretch * baseline]).T
        stops = validates(sample, split)[train]
        intercept, slopes = _ridge(rows, residual, stops)
        coefficients[[0, *columns, -1]] = [intercept, *slopes[:-1], slopes[-1] * stretch]
        if not has_lightgbm():  # the spec named other learners, or the fit would not be this far
            return coefficients, None
        features, index = np.vstack([x, baseline.astype(np.float32)]), intercept + rows @ slopes
        trees = boosting.refine(features, residual, index, stops, False, adjusts=False)
        return coefficients, trees


def with_scores(
    blocks: Blocks,
    study: Study,
    profile: Profile,
    fits: Sequence[ComparisonFits],
    spark_ml: SparkMl | None,
) -> list[ComparisonFits]:
    splits = range(study.n_splits)
    jobs = {
        fit.comparison: [
            (fit.of("control_outcome", outcome), split)
            for outcome in usable_outcomes(study, fit.comparison)
            if not study.outcomes[outcome].ratio_part
            for split in splits
        ]
        for fit in fits
        if study.heterogeneity(fit.comparison) == "auto"
        and profile.arm_sizes[fit.comparison, TAKER] >= MIN_TAKERS
    }
    rates = sampling_rates(study, profile.arm_sizes, 0, MAX_TAKERS)
    if any(fit.runs_in_spark for todo in jobs.values() for fit, _ in todo):
        results = on_driver(blocks, study, rates, jobs, _ScoreLearner(study, profile, spark_ml))
    else:
        results = on_samples(blocks, study, rates, jobs, _ScoreLearner(study, profile))
    done = {
        (fit.target.comparison, fit.target.outcome, split): found for (fit, split), found in results
    }

    def scores_of(comparison: int) -> list[ScoreFit]:
        return [
            ScoreFit(
                outcome=outcome,
                coefficients=np.array([done[comparison, outcome, split][0] for split in splits]),
                trees=[done[comparison, outcome, split][1] for split in splits],
            )
            for outcome in usable_outcomes(study, comparison)
            if (comparison, outcome, 0) in done
        ]

    return [fit.model_copy(update={"scores": scores_of(fit.comparison)}) for fit in fits]
