"""Chance decided who got an offer, and the offer changed the outcome only through the action.

The arms of a comparison are those of the offer, and the action is modelled as one more outcome.
"""

from functools import partial
from typing import Any

from liftmart.designs.design import Summary
from liftmart.designs.instrument import compliers
from liftmart.designs.instrument.results import METHOD, InstrumentResult
from liftmart.errors import SpecError
from liftmart.findings import findings_of
from liftmart.inference.feature_means import feature_means
from liftmart.inference.rows import DOUBLY_ROBUST_ALPHA, Rows
from liftmart.learning import predictions
from liftmart.learning.fitting import Trainer
from liftmart.learning.models import ComparisonFits, Fits, SharedFits
from liftmart.learning.targets import MIN_CONTROLS, Target, outcome_targets
from liftmart.passes.steps import Blocks, Progress, gather, on, run
from liftmart.passes.study import Study
from liftmart.spec.instrument import InstrumentSpec
from liftmart.spec.model_keys import Trimming, Weighting
from liftmart.tables.layout import MISSING, Layout, Treatment
from liftmart.tables.planning import Action, Planner
from liftmart.tables.table import Table
from liftmart.tables.values import TRUTH, is_yes_or_no, plain_value

KEY = "instrument_column"
LISTED_VALUES = 20


class Instrument:
    headline = METHOD
    comparison_fits = ComparisonFits
    describes_customers = False
    predict = staticmethod(predictions.predict)

    def plan(self, table: Table, spec: InstrumentSpec) -> Layout:
        planner = Planner.of(table, spec, flags=[KEY])
        (action,), offer = planner.treatments(), _offer(planner)
        if max((action.codes or {}).values(), default=0) > 1:
            raise SpecError(
                f"treatment_column: {action.column!r} has several actions, and one offer can't tell"
                " their effects apart. Make it 1 for any of them, and 0 for none."
            )
        layout = planner.layout([offer], [Action(action.column, (0, 1), action.column)])
        coded = {one.column: one.codes for one in (action, offer) if one.codes is not None}
        keys = layout.study.keys.for_averages()
        return layout.model_copy(update={"coded": coded}).with_study(
            keys=keys.model_copy(update={"weighting": Weighting(estimand="ATE")})
        )

    def fit(self, trainer: Trainer) -> Fits:
        study, profile = trainer.study, trainer.profile
        # An offer that was left to chance needs no feature, so a doubtful one can go.
        trainer = trainer.with_codes().hiding(
            {
                feature
                for suspects in profile.suspects.values()
                for _, first, width, _ in (suspect.column for suspect in suspects)
                for feature in range(first, first + width)
            }
        )

        def targets(comparison: int) -> list[Target]:
            stages: Any = ["control_outcome", "taker_outcome"]
            of_outcomes = outcome_targets(study, comparison, stages, profile.outcomes.rates)
            return [Target(comparison, "propensity"), *of_outcomes]

        fitted = trainer.fit(targets, lambda sizes: sizes.min() >= MIN_CONTROLS)
        return Fits(shared=SharedFits(profile=trainer.profile), comparisons=fitted)

    def estimate(self, blocks: Blocks, study: Study, fits: Fits, progress: Progress) -> Summary:
        progress("estimating effects")
        profile, fitted = fits.shared.profile, {fit.comparison: fit for fit in fits.comparisons}
        if not study.keys.trimming.alpha:  # a small holdout is no lack of overlap
            rarest = profile.arm_sizes.min(axis=1).max() / study.n_rows
            trimming = Trimming(alpha=max(min(DOUBLY_ROBUST_ALPHA, rarest / 10), 1e-9))
            study = study.model_copy(
                update={"keys": study.keys.model_copy(update={"trimming": trimming})}
            )

        def view(comparison: int, outcome: int) -> Any:
            return partial(
                Rows, study=study, scale=profile.outcomes, comparison=comparison, outcome=outcome
            )

        def weigh(comparison: int) -> Any:
            of_action = view(comparison, study.comparisons[comparison].outcomes[-1])
            return lambda block: compliers.weights(of_action(block))

        means = run(blocks, feature_means(profile.expansion, {c: weigh(c) for c in fitted}))
        computations = {
            (compared.action, study.outcomes[k].name): on(
                view(c, k),
                InstrumentResult(study, profile, c, k, fitted.get(c), means.get(c)).tables(),
            )
            for c, compared in enumerate(study.comparisons)
            for k in compared.outcomes[:-1]
        }
        tables = run(blocks.without_features(), gather(computations))
        left_out = [suspect.column.name for found in profile.suspects.values() for suspect in found]
        return Summary(findings_of(tables), left_out=left_out)


def _offer(planner: Planner) -> Treatment:
    """Which of its two values is the offer makes no difference to the ratio."""
    name = planner.roles.others[KEY]
    if name in planner.binary:
        return Treatment(column=name)
    counts = planner.table.value_counts([name], LISTED_VALUES)[name]
    values = [value for value, _ in counts.commonest if value != MISSING]
    plain = {
        v: str(TRUTH[plain_value(v)]) if is_yes_or_no(values) else plain_value(v) for v in values
    }
    if len(arms := sorted(set(plain.values()))) != 2:
        raise SpecError(
            f"{KEY}: {name!r} must have two values, for who got the offer and who did not, but it"
            f" has {sorted(values)[:8]}. Group them into two."
        )
    return Treatment(column=name, codes={value: arms.index(plain[value]) for value in values})
