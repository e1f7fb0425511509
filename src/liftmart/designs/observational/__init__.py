"""Customers chose the action, and the features hold whatever drove both it and the outcome."""

from functools import partial

from liftmart.designs.design import Summary
from liftmart.designs.observational import predictions, summary
from liftmart.designs.observational.doubly_robust import METHOD
from liftmart.designs.observational.fits import ObservationalFits
from liftmart.designs.observational.panel_rows import with_doubt_about_periods
from liftmart.designs.observational.second_look import with_second_look
from liftmart.learning.fitting import Trainer
from liftmart.learning.models import Fits, SharedFits
from liftmart.learning.targets import Stage, Target, outcome_targets
from liftmart.passes.steps import Blocks, Progress
from liftmart.passes.study import Study
from liftmart.spec.analyses import TableSpec
from liftmart.tables.layout import Layout
from liftmart.tables.planning import table_layout
from liftmart.tables.table import Table


class Observational:
    headline = METHOD
    comparison_fits = ObservationalFits
    describes_customers = True
    predict = staticmethod(predictions.predict)

    def plan(self, table: Table, spec: TableSpec) -> Layout:
        return with_doubt_about_periods(table, table_layout(table, spec))

    def fit(self, trainer: Trainer) -> Fits:
        study, shared = trainer.study, SharedFits(profile=trainer.profile)
        models = trainer.fit(partial(_targets, study, trainer.profile.outcomes.rates))
        return trainer.finish(with_second_look(trainer.blocks, study, shared, models))

    def estimate(self, blocks: Blocks, study: Study, fits: Fits, progress: Progress) -> Summary:
        return summary.summarise(blocks, study, fits, progress)


def _targets(study: Study, rates: list[int], comparison: int) -> list[Target]:
    stages: list[Stage] = ["control_outcome"]
    if study.comparisons[comparison].headline:
        stages.append("pooled_outcome")
    if study.keys.estimand == "ATE":
        stages.append("taker_outcome")
    targets = outcome_targets(study, comparison, stages, rates)
    return [Target(comparison, "propensity"), *targets] if targets else []
