"""Learns which takers gain most, from their residuals Y - m0(X), inside each training set.

The residuals use that training set's own m0, so a customer's score owes nothing to their fold.
"""

from dataclasses import dataclass

import numpy as np

from liftmart.arrays import Array
from liftmart.learning import boosting
from liftmart.learning.design import Profile
from liftmart.learning.models import ComparisonFits, ScoreFit, TargetFit, refined
from liftmart.learning.refining import validates
from liftmart.learning.targets import usable_outcomes
from liftmart.passes.block import TAKER
from liftmart.passes.samples import Sample, on_samples, sampling_rates
from liftmart.passes.steps import Blocks
from liftmart.passes.study import Study

MIN_TAKERS = 50  # below this a ranking can't be both learned and tested
MAX_TAKERS = 30_000
# A larger column is penalised less. A free coefficient on m0 lets the score be a difference of
# two outcome models where the takers' outcome is simpler than their effect.
BASELINE_WEIGHT = 10.0


def score(fit: ScoreFit, split: int, x: Array, linear_part: Array, baseline: Array) -> Array:
    index = linear_part + fit.coefficients[split, -1] * baseline
    trees = fit.trees[split]
    return trees.predict(np.vstack([x, baseline.astype(np.float32)]), index) if trees else index


@dataclass(frozen=True)
class _ScoreLearner:
    study: Study
    profile: Profile

    def __call__(
        self, sample: Sample, job: tuple[TargetFit, int]
    ) -> tuple[Array, boosting.Trees | None]:
        from sklearn.linear_model import RidgeCV

        control_fit, split = job
        target, design = control_fit.target, self.profile.design
        train = ~sample.held_out[split]
        coefficients = np.zeros(design.width + 1, np.float32)
        if train.sum() < 5:
            return coefficients, None
        x = sample.x[: self.study.n_visible(target.comparison), train]
        z = sample.expanded(design.expand)[:, train]
        linear = control_fit.linear.coefficients[split] @ z
        baseline = refined(control_fit.refinements[split], x, z, linear)
        residual = self.profile.outcomes.target(sample.y)[target.outcome, train] - baseline
        columns = np.flatnonzero(design.usable(len(x), logs=True))[1:]
        stretch = BASELINE_WEIGHT / max(baseline.std(), 0.1 * residual.std(), 1e-6)
        rows = np.vstack([z[columns], stretch * baseline]).T.astype(float)
        ridge = RidgeCV(len(residual) * 4.0 ** np.arange(-6, 6)).fit(rows, residual)
        coefficients[[0, *columns, -1]] = [
            ridge.intercept_,
            *ridge.coef_[:-1],
            ridge.coef_[-1] * stretch,
        ]
        features = np.vstack([x, baseline.astype(np.float32)])
        stops = validates(sample, split)[train]
        return coefficients, boosting.refine(features, residual, ridge.predict(rows), stops, False)


def with_scores(
    blocks: Blocks, study: Study, profile: Profile, fits: list[ComparisonFits]
) -> list[ComparisonFits]:
    splits = range(study.n_splits)
    jobs = {
        fit.comparison: [
            (fit.of("control_outcome", outcome), split)
            for outcome in usable_outcomes(study, fit.comparison)
            for split in splits
        ]
        for fit in fits
        if study.heterogeneity(fit.comparison) == "auto"
        and profile.arm_sizes[fit.comparison, TAKER] >= MIN_TAKERS
    }
    rates = sampling_rates(study, profile.arm_sizes, 0, MAX_TAKERS)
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
            if comparison in jobs
        ]

    return [fit.model_copy(update={"scores": scores_of(fit.comparison)}) for fit in fits]
