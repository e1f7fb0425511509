"""Chance decided who got what, so the arms can be compared as they are."""

from collections.abc import Sequence
from functools import partial
from typing import Any, cast

import numpy as np

from liftmart.arrays import Array
from liftmart.designs.design import Summary
from liftmart.designs.experiment.arm_means import Metric
from liftmart.designs.experiment.assignment import with_doubts_from_other_columns, with_rivals
from liftmart.designs.experiment.randomisation import Randomisation, check_trial, left_out_features
from liftmart.designs.experiment.reporting import METHOD, Reporter
from liftmart.designs.experiment.results import ExperimentFits, MetricEstimator
from liftmart.designs.experiment.trials import PROBABILITY, Setup, Trial, plan_trials
from liftmart.errors import SpecError
from liftmart.findings import Finding
from liftmart.heterogeneity.feature_pass import FeaturePass
from liftmart.inference.adjustment import Adjustment
from liftmart.learning import predictions
from liftmart.learning.fitting import Trainer
from liftmart.learning.models import Fits
from liftmart.learning.targets import Stage, Target, outcome_targets
from liftmart.passes.block import CONTROL, Block
from liftmart.passes.steps import Blocks, Progress, gather, run
from liftmart.passes.study import Study
from liftmart.spec.experiment import ExperimentSpec
from liftmart.spec.model_keys import Trimming
from liftmart.tables.layout import Layout
from liftmart.tables.planning import table_layout
from liftmart.tables.table import Table

STAGES: list[Stage] = ["control_outcome", "taker_outcome"]
NO_TRIMMING = Trimming(alpha=1e-15)


class Experiment:
    headline = METHOD
    comparison_fits = ExperimentFits
    describes_customers = True

    def plan(self, table: Table, spec: ExperimentSpec) -> Layout:
        layout = table_layout(table, spec)
        table = table.without(layout.missing_codes)
        layout = with_rivals(table, layout)
        setup, keys = (
            Setup(trials=plan_trials(layout, spec), columns=layout.columns),
            layout.study.keys,
        )
        # A row gives the chance of its own arm only, and customer effects need that of two.
        if spec.probability_column and len(setup.trials[0].arms) > 2:
            for key in ("score_all_customers", "targeting"):
                if getattr(spec, key):
                    raise SpecError(f"{key}: with a probability_column, this needs two arms.")
            keys = keys.for_averages()
        return layout.with_study(
            design_keys=setup.model_dump(mode="json"),
            predicts_everyone=True,
            comparisons=with_doubts_from_other_columns(table, layout, spec),
            keys=keys.model_copy(update={"trimming": NO_TRIMMING}),
        )

    def fit(self, trainer: Trainer) -> Fits:
        study, profile, trials = trainer.study, trainer.profile, Setup.of(trainer.study).trials
        trainer.progress("checking the randomisation")
        checks = {i: check_trial(study, profile, trial) for i, trial in enumerate(trials)}
        checked = list(run(trainer.blocks, gather(checks)).values())
        of = {c: one for trial, one in zip(trials, checked, strict=True) for c in trial.comparisons}
        trainer = trainer.hiding(left_out_features(study, profile, checked))
        models = trainer.fit(
            partial(outcome_targets, study, stages=STAGES, rates=profile.outcomes.rates)
        )
        return trainer.finish(
            [ExperimentFits(**dict(fit), randomisation=of[fit.comparison]) for fit in models],
            self.predict,
        )

    def predict(self, block: Block, study: Study, fits: Fits) -> dict[str, Array]:
        """The known chances stand in for a propensity model."""
        arrays = predictions.predict(block, study, fits)
        for fit in _comparisons_of(fits):
            controls, takers = fits.shared.profile.arm_sizes[fit.comparison]
            chance = np.full(len(block.key), takers / (controls + takers))
            if block.has_role(PROBABILITY):
                given = block.role(PROBABILITY)
                is_of_control = fit.randomisation.is_own_chance & (
                    block.arm[fit.comparison] == CONTROL
                )
                chance = np.where(
                    np.isnan(given), chance, np.where(is_of_control, 1 - given, given)
                )
            arrays[Target(fit.comparison, "propensity").label] = chance
        return arrays

    def estimate(self, blocks: Blocks, study: Study, fits: Fits, progress: Progress) -> Summary:
        profile, fitted = fits.shared.profile, {f.comparison: f for f in _comparisons_of(fits)}
        estimators = [
            MetricEstimator(
                study,
                profile,
                trial,
                metric,
                {arm: fitted[c] for arm, c in enumerate(trial.comparisons, 1) if c in fitted},
            )
            for trial in Setup.of(study).trials
            for metric in _metrics(study, trial)
        ]
        progress("estimating effects")
        computations = {i: one.steps() for i, one in enumerate(estimators) if one.fits}
        results = run(blocks.without_features(), gather(computations))
        ranked = {
            (estimators[i].fits[arm].comparison, estimators[i].metric[0]): effect.heterogeneity
            for i, result in results.items()
            for arm, effect in result.effects.items()
            if effect.heterogeneity
        }
        progress("checking balance")
        plain: dict[int, Any] = {comparison: (Adjustment(), {}) for comparison in fitted}
        balances, _ = run(blocks, FeaturePass(study, profile).steps(plain, ranked, {}))
        findings = [
            Finding("balance", study.comparisons[c].action, study.label_of(c), row)
            for c, balance in balances.items()
            for row in balance.table(profile.outcomes.scale)
        ]
        models = []
        for i, one in enumerate(estimators):
            checked = next((fit.randomisation for fit in one.fits.values()), Randomisation())
            reporter = Reporter(
                study, profile, one.trial, one.metric, checked, results.get(i), balances
            )
            findings += reporter.findings()
            keys = [
                (fit.comparison, one.metric[0])
                for arm, fit in one.fits.items()
                if not reporter.refused(arm)
            ]
            models += [ranked[key].model for key in keys if key in ranked]
        return Summary(findings, models, left_out=Setup.of(study).hidden_from(profile))


def _comparisons_of(fits: Fits) -> Sequence[ExperimentFits]:
    return cast(Sequence[ExperimentFits], fits.comparisons)


def _metrics(study: Study, trial: Trial) -> list[Metric]:
    parts = {
        k: study.outcomes[k].ratio_part for k in study.comparisons[trial.comparisons[0]].outcomes
    }
    return [(k, k + 1) if part else (k,) for k, part in parts.items() if part != "denominator"]
