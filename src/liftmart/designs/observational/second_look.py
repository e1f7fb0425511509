"""What the fitted models left over, seen on a bounded sample of each comparison."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from liftmart.arrays import Array
from liftmart.designs.observational.fits import ObservationalFits, SecondLook
from liftmart.designs.observational.pace_fitting import fit_pace, with_reveals
from liftmart.designs.observational.predictions import control_share, window_days
from liftmart.learning import anchors
from liftmart.learning.models import ComparisonFits, Fits, SharedFits
from liftmart.learning.predictions import predict
from liftmart.learning.readings import reading
from liftmart.learning.targets import Target, usable_outcomes
from liftmart.passes.block import Block
from liftmart.passes.samples import Sample, on_samples, sampling_rates
from liftmart.passes.steps import Passes
from liftmart.passes.study import Study

ROWS_PER_ARM = 10_000


@dataclass(frozen=True)
class _Looker:
    study: Study
    shared: SharedFits

    def __call__(self, sample: Sample, fit: ComparisonFits) -> SecondLook:
        study, profile, comparison = self.study, self.shared.profile, fit.comparison
        arm = np.broadcast_to(sample.took, (len(study.comparisons), len(sample.took)))
        block = Block(0, {"x": sample.x, "group": sample.group, "arm": arm, **sample.more})
        z, y = sample.expanded(profile.expansion.expand), profile.outcomes.target(sample.y)
        predicted = predict(block, study, Fits(shared=self.shared, comparisons=[fit]), z)
        propensity = predicted[Target(comparison, "propensity").label]
        outcomes = usable_outcomes(study, comparison)
        residuals = {
            k: y[k] - predicted[Target(comparison, "control_outcome", k).label] for k in outcomes
        }
        found = None
        if study.comparisons[comparison].pacing:
            days = window_days(block, study, comparison, propensity)
            drawn = np.where(sample.took, 1, control_share(block, study, comparison))
            found = fit_pace(days, sample.weight * sample.rates[1] / drawn, sample.key)
            found = found and with_reveals(found, days, residuals)
        chosen = {}
        if study.keys.is_auto:
            chance = expit(logit(propensity.astype(float)) + sample.log_odds_shift)
            chosen = self._anchors(sample, fit, y, sample.took - chance, residuals)
        readings = {
            k: reading(
                study,
                profile,
                (fit.of("propensity"), fit.of("control_outcome", k)),
                z,
                sample.took,
                y[k],
            )
            for k in outcomes
            if k in profile.suspects
        }
        return SecondLook(anchors=chosen, pace=found, readings=readings)

    def _anchors(
        self, sample: Sample, fit: ComparisonFits, y: Array, surprise: Array, left: dict[int, Array]
    ) -> dict[int, list[anchors.Anchor]]:
        expansion, visible = self.shared.profile.expansion, self.study.n_visible(fit.comparison)
        z, took = sample.expanded(expansion.expand), sample.took
        columns = np.flatnonzero(expansion.usable(visible, logs=True))[1:]
        named = np.isin([self.study.features[j] for j in expansion.plain], self.study.anchors)
        always = [(0, int(j)) for j in 1 + np.flatnonzero(named)]
        # A number that is matched on may still matter in a product.
        hidden = [j for j in expansion.hidden if j >= self.study.n_numbers]
        tame = np.flatnonzero(
            expansion.model_copy(update={"hidden": hidden}).usable_for_odds(visible)
        )[1:]
        paired = anchors.product_columns(tame, fit.of("propensity").reliance, z)
        centred = z[paired] - z[paired].mean(axis=1, keepdims=True)
        linear = fit.of("propensity").linear.coefficients.mean(axis=0) @ z + sample.log_odds_shift
        of_action = anchors.pair_scores(centred, np.array([surprise, took - expit(linear)]))
        chosen = {}
        for outcome, residual in left.items():
            # The takers' residuals hold the effect, which may vary with any product.
            model = fit.of("control_outcome", outcome)
            linear = model.linear.coefficients.mean(axis=0) @ z
            linear = y[outcome] - (expit(linear) if model.target.is_rate else linear)
            of_outcome = anchors.pair_scores(
                centred[:, ~took], np.array([residual, linear])[:, ~took]
            )
            best = anchors.best_predictors(z[:, ~took], y[outcome, ~took], columns)
            missed = anchors.missed_products(
                of_outcome, of_action, paired, min(took.sum(), (~took).sum())
            )
            chosen[outcome] = list(dict.fromkeys([*always, *best, *missed]))
        return chosen


def with_second_look(
    blocks: Passes, study: Study, shared: SharedFits, fits: list[ComparisonFits]
) -> list[ObservationalFits]:
    def needs_one(comparison: int) -> bool:
        return bool(
            study.keys.is_auto or shared.profile.suspects or study.comparisons[comparison].pacing
        )

    jobs = {fit.comparison: [fit] for fit in fits if needs_one(fit.comparison)}
    rates = sampling_rates(study, shared.profile.arm_sizes, ROWS_PER_ARM, ROWS_PER_ARM)
    done = on_samples(blocks, study, rates, jobs, _Looker(study, shared), study.window_arrays)
    looks = {fit.comparison: look for fit, look in done}
    return [
        ObservationalFits(**dict(fit), second_look=looks.get(fit.comparison, SecondLook()))
        for fit in fits
    ]
