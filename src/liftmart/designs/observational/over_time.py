"""What an event study learns from the days in its blocks: curves, and doubts about the timing."""

from functools import partial
from typing import Any

from liftmart.designs.observational.comparison import ComparisonResult, OutcomeResult
from liftmart.designs.observational.curve import effect_curve
from liftmart.designs.observational.later_takers import later_takers
from liftmart.designs.observational.same_day import bought_on_the_day
from liftmart.inference.rows import Rows
from liftmart.learning.profile import OutcomeScale
from liftmart.limits import MIN_DESCRIBED_CUSTOMERS
from liftmart.passes.steps import Steps, gather, on
from liftmart.passes.study import Study


def _of_outcome(study: Study, comparison: int, outcome: int, result: OutcomeResult) -> Steps[None]:
    timing, described, att = (
        study.comparisons[comparison].timing,
        study.outcomes[outcome],
        result.att,
    )
    if not (timing and att and result.tables):
        return
    wanted: dict[str, Steps[Any]] = {"later": later_takers(timing, described.horizon_days)}
    if described.has_curve and att.fewest_units >= MIN_DESCRIBED_CUSTOMERS:
        wanted["curve"] = effect_curve(study, comparison, outcome, att)
    if timing.counts_from_action:
        wanted["doubts"] = bought_on_the_day(timing)
    found = yield from gather(wanted)
    curve = result.tables["curve"] = found.get("curve", [])
    result.share_taking_later, result.doubts = found["later"].share, found.get("doubts", [])
    if study.is_pooled:
        result.doubts.append(found["later"].doubt(att.value, curve))


def over_time(
    study: Study, scale: OutcomeScale, results: dict[int, ComparisonResult]
) -> Steps[Any]:
    """Adds them to the results."""
    view = partial(Rows, study=study, scale=scale)
    return gather(
        {
            (comparison, outcome): on(
                partial(view, comparison=comparison, outcome=outcome, adjustment=found.adjustment),
                _of_outcome(study, comparison, outcome, found),
            )
            for comparison, result in results.items()
            for outcome, found in result.outcomes.items()
        }
    )
