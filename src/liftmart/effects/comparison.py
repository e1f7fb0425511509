"""Everything that is estimated for one comparison, as one computation in shared passes."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from liftmart.diagnostics import status
from liftmart.diagnostics.overlap import Overlap, measure_overlap
from liftmart.effects import ci_dml, doubly_robust
from liftmart.effects.doubly_robust import att_terms, doubly_robust_terms, naive_terms
from liftmart.effects.estimate import Estimate, Row
from liftmart.effects.heterogeneity import Heterogeneity, fit_heterogeneity
from liftmart.effects.lift import lift
from liftmart.effects.sensitivity import sensitivity
from liftmart.effects.widening import widening
from liftmart.learning.models import ComparisonFits, SharedFits
from liftmart.learning.targets import usable_outcomes
from liftmart.limits import MIN_DESCRIBED_CUSTOMERS
from liftmart.passes.steps import Steps, gather, on
from liftmart.passes.study import Study


@dataclass
class OutcomeResult:
    facts: status.OutcomeFacts
    estimates: dict[str, Estimate | None]  # by method
    att: Estimate | None = None  # the ATT, whatever the estimand
    tables: dict[str, list[Row]] = field(default_factory=dict)
    heterogeneity: Heterogeneity | None = None
    lift: Row = field(default_factory=dict)


@dataclass
class ComparisonResult:
    overlap: Overlap
    histogram: list[Row]
    outcomes: dict[int, OutcomeResult]  # empty where there is no overlap


def estimate_comparison(
    study: Study, shared: SharedFits, fits: ComparisonFits
) -> Steps[ComparisonResult]:
    first: dict[str, Steps[Any]] = {"overlap": measure_overlap()}
    if study.comparisons[fits.comparison].headline:
        first["support"] = ci_dml.common_support(study.keys.trimming.alpha)
    found = yield from gather(first)
    overlap, histogram = found["overlap"]
    if status.lacks_overlap(overlap):
        return ComparisonResult(overlap, histogram, {})
    outcomes = yield from gather(
        {
            outcome: on(
                partial(replace, outcome=outcome),
                _estimate_outcome(study, shared, fits, outcome, found.get("support")),
            )
            for outcome in usable_outcomes(study, fits.comparison)
        }
    )
    return ComparisonResult(overlap, histogram, outcomes)


def _estimate_outcome(
    study: Study,
    shared: SharedFits,
    fits: ComparisonFits,
    outcome: int,
    support: ci_dml.Support | None,
) -> Steps[OutcomeResult]:
    wider = partial(widening, study, shared.profile, fits, outcome)
    averages: dict[str, Steps[Any]] = {
        "facts": status.outcome_facts(shared.profile.outcomes.centre[outcome]),
        "doubly_robust": doubly_robust.estimate(doubly_robust_terms, wider(study.keys.estimand)),
    }
    if support:
        averages |= {
            "ci_dml": ci_dml.average_effect(support),
            "naive": doubly_robust.estimate(naive_terms),
        }
    if study.keys.estimand == "ATE":
        averages["att"] = doubly_robust.estimate(att_terms, wider("ATT"))
    found = yield from gather(averages)
    headline = found["doubly_robust"]
    result = OutcomeResult(found.pop("facts"), found, found.pop("att", headline))
    if not support or study.is_placebo or result.facts.is_constant or not headline:
        return result

    details: dict[Any, Steps[Any]] = {"sensitivity": sensitivity(headline)}
    if result.att:
        details["lift"] = lift(result.att, result.facts.taker_mean - result.att.value)
    for position, segment in enumerate(study.segments):
        details[position] = doubly_robust.by_level(
            doubly_robust_terms, position, len(segment.levels), headline.widening
        )
    if study.heterogeneity(fits.comparison) != "none" and result.att:
        details["heterogeneity"] = fit_heterogeneity(
            study, fits, shared.clusters, outcome, result.att, support
        )
    detailed = yield from gather(details)
    result.heterogeneity = detailed.get("heterogeneity")
    result.lift = detailed.get("lift", {})
    result.tables = {
        "sensitivity": detailed["sensitivity"],
        "segments": [
            {"segment": segment.name, "segment_value": level} | status.segment_row(estimate)
            for position, segment in enumerate(study.segments)
            for level, estimate in zip(segment.levels, detailed[position], strict=True)
            if estimate and min(estimate.n_treated, estimate.n_control) >= MIN_DESCRIBED_CUSTOMERS
        ],
    }
    return result
