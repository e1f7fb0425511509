"""Learns who gains most, on a bounded sample of both arms: once for each split, and once on all."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from liftmart.arrays import Array
from liftmart.learning.effect_fit import EffectSample, Learned
from liftmart.learning.models import ComparisonFits, Fits, ScoreFit, SharedFits
from liftmart.learning.predictions import effect_inputs
from liftmart.learning.refining import validates
from liftmart.learning.targets import Target, usable_outcomes
from liftmart.passes.block import CONTROL, TAKER, Block
from liftmart.passes.samples import Sample, on_samples, sampling_rates
from liftmart.passes.steps import Passes
from liftmart.passes.study import Study

MIN_TAKERS = 50  # below this a ranking can't be both learned and tested
ROWS_PER_ARM = 30_000
CONTROLS_PER_TAKER, FEWEST_CONTROLS = 4, 5_000  # more would add little
MAX_DENSE = 100
MAX_SPLITS = 6

Predict = Callable[[Block, Study, Fits], dict[str, Array]]


@dataclass(frozen=True)
class _ScoreLearner:
    study: Study
    shared: SharedFits
    predict: Predict

    def _predicted(self, sample: Sample, fit: ComparisonFits) -> dict[str, Array]:
        """Worked out once for all the jobs of a task."""
        if Target(fit.comparison, "propensity").label not in sample.more:
            arm = np.broadcast_to(sample.took, (len(self.study.comparisons), len(sample.took)))
            block = Block(
                0,
                {
                    "x": sample.x,
                    "key": sample.key,
                    "group": sample.group,
                    "arm": arm,
                    **sample.more,
                },
            )
            sample.more.update(
                self.predict(block, self.study, Fits(shared=self.shared, comparisons=[fit]))
            )
        return sample.more

    def __call__(self, sample: Sample, job: tuple[ComparisonFits, int, int]) -> Learned:
        (fit, outcome, split), profile = job, self.shared.profile
        predicted, visible = self._predicted(sample, fit), self.study.n_visible(fit.comparison)
        chance = predicted[Target(fit.comparison, "propensity").label].astype(float)
        chance = expit(logit(np.clip(chance, 1e-6, 0.99)) + sample.log_odds_shift)
        more = effect_inputs(predicted, fit, outcome)
        rows = (
            ~sample.held_out[split] if split < self.study.n_splits else np.ones(len(chance), bool)
        )
        columns = (
            sample.x[:visible],
            sample.expanded(profile.expansion.expand),
            more,
            sample.took.astype(float),
            sample.took - chance,
            profile.outcomes.target(sample.y)[outcome] - more[0].astype(float),
            sample.more.get("weight", np.ones(len(chance))),
        )
        usable = np.flatnonzero(profile.expansion.usable(visible, logs=True))[1:]
        tame = np.flatnonzero(profile.expansion.usable_for_odds(visible))[1:]
        reliance = fit.of("control_outcome", outcome).reliance[tame]
        dense = tame[np.argsort(-reliance, kind="stable")[:MAX_DENSE]]
        training = EffectSample(*(np.compress(rows, column, axis=-1) for column in columns))
        return training.learn(usable, dense, validates(sample, split)[rows])


def with_scores(
    blocks: Passes,
    study: Study,
    shared: SharedFits,
    fits: Sequence[ComparisonFits],
    predict: Predict,
) -> list[ComparisonFits]:
    sizes, models = (
        shared.profile.arm_sizes,
        [*range(min(study.n_splits, MAX_SPLITS)), study.n_splits],
    )
    jobs = {
        fit.comparison: [
            (fit, outcome, model)
            for outcome in usable_outcomes(study, fit.comparison)
            if not study.outcomes[outcome].ratio_part
            for model in models
        ]
        for fit in fits
        if study.heterogeneity(fit.comparison) == "auto"
        and sizes[fit.comparison].min() >= MIN_TAKERS
    }
    rates = sampling_rates(study, sizes, ROWS_PER_ARM, ROWS_PER_ARM)
    # mypy takes minutes over NumPy calls inside one another, so each has a line and a type.
    wanted: Array = CONTROLS_PER_TAKER * sizes[:, TAKER]
    enough: Array = wanted.clip(FEWEST_CONTROLS) / sizes[:, CONTROL].clip(1)
    rates[:, CONTROL] = rates[:, CONTROL].clip(max=enough)
    roles = [f"role/{role}" for role in study.roles]
    learner = _ScoreLearner(study, shared, predict)
    done = {
        (fit.comparison, outcome, model): found
        for (fit, outcome, model), found in on_samples(
            blocks, study, rates, jobs, learner, lambda _: roles
        )
    }

    def score_fit(comparison: int, outcome: int) -> ScoreFit:
        coefficients, shapes, trees, noise = zip(
            *(done[comparison, outcome, m] for m in models), strict=True
        )
        return ScoreFit(
            outcome=outcome,
            coefficients=np.array(coefficients),
            shapes=list(shapes),
            trees=list(trees),
            noise=noise[-1],
        )

    return [
        fit.model_copy(update={"scores": [score_fit(c, k) for k in outcomes if (c, k, 0) in done]})
        for fit in fits
        for c, outcomes in [(fit.comparison, usable_outcomes(study, fit.comparison))]
    ]
