"""Everything that is estimated for one comparison, as one computation in shared passes."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from liftmart.designs.observational import balancing, ci_dml, matching, status
from liftmart.designs.observational.cluster_effects import by_clusters
from liftmart.designs.observational.doubly_robust import METHOD, doubly_robust_terms
from liftmart.designs.observational.fits import ObservationalFits
from liftmart.designs.observational.lift import lift
from liftmart.designs.observational.overlap import Overlap, measure_overlap, weight_spread
from liftmart.designs.observational.sensitivity import sensitivity
from liftmart.doubts import Doubt
from liftmart.findings import Row
from liftmart.heterogeneity.choosing import Heterogeneity, by_score, fit_heterogeneity
from liftmart.inference import weighted_means
from liftmart.inference.adjustment import Adjustment, Matching
from liftmart.inference.cohorts import cohort_rows
from liftmart.inference.estimate import Estimate
from liftmart.inference.outcome_facts import OutcomeFacts, outcome_facts
from liftmart.inference.rows import Rows
from liftmart.inference.segments import segment_rows
from liftmart.inference.weighted_means import att_terms, naive_terms
from liftmart.inference.widening import widening
from liftmart.learning import anchors
from liftmart.learning.boosting import TAKERS_PER_FEATURE
from liftmart.learning.models import SharedFits
from liftmart.learning.targets import Stage, usable_outcomes
from liftmart.passes.block import took_label
from liftmart.passes.steps import Steps, gather, on
from liftmart.passes.study import WINDOW, Study


@dataclass
class OutcomeResult:
    facts: OutcomeFacts
    estimates: dict[str, Estimate | None]  # by method
    adjustment: Adjustment
    att: Estimate | None = None  # the ATT, whatever the estimand
    correction: float = 0.0  # what pacing, codes and products add to the ATT
    tables: dict[str, list[Row]] = field(default_factory=dict)
    heterogeneity: Heterogeneity | None = None
    lift: Row = field(default_factory=dict)
    share_taking_later: float | None = None
    doubts: list[Doubt] = field(default_factory=list)  # about the timing


@dataclass
class ComparisonResult:
    overlap: Overlap
    histogram: list[Row]
    adjustment: Adjustment  # the part that all outcomes share
    codes: status.CodeFacts
    outcomes: dict[int, OutcomeResult]  # empty where there is no overlap


def _adjusted(adjustment: Adjustment, steps: Steps[Any]) -> Steps[Any]:
    return on(partial(Rows.adjusted, adjustment=adjustment), steps)


def estimate_comparison(
    study: Study, shared: SharedFits, fits: ObservationalFits
) -> Steps[ComparisonResult]:
    outcomes = usable_outcomes(study, fits.comparison)
    common = Adjustment(is_paced=fits.second_look.pace is not None)
    n_results = len(study.comparisons) * len(outcomes)
    first: dict[str, Steps[Any]] = {
        "overlap": measure_overlap(),
        "codes": matching.examine_all(shared.profile.codes, outcomes, len(study.comparisons)),
    }
    if study.comparisons[fits.comparison].headline:
        first["support"] = ci_dml.common_support(study.keys.trimming.alpha)
    found = yield from _adjusted(common, gather(first))
    overlap, histogram = found["overlap"]
    together = [code for code, seen in found["codes"].items() if seen.acts_together]
    together *= not study.keys.cluster_column
    wanted = [code for code, seen in found["codes"].items() if seen.matters or code in together]
    counts = {c: matching.count_values(fits.comparison, c, n_results * len(wanted)) for c in wanted}
    timing = study.comparisons[fits.comparison].timing
    if timing and len(timing.windows) > 1:  # a control stands in only for takers of its own window
        counts[WINDOW] = matching.count_values(fits.comparison, WINDOW, 1)
    counted = yield from _adjusted(common, gather(counts))
    matched = {code: pair for code, pair in counted.items() if pair}
    if unmatched := tuple(lost for _, lost in matched.values() if len(lost.keys)):
        common = replace(common, unmatched=unmatched)
        overlap, histogram = yield from _adjusted(common, measure_overlap())
    too_large = [code for code in wanted if code not in matched]
    facts = status.CodeFacts([code for code in wanted if code in matched], too_large, together)
    if status.lacks_overlap(overlap):
        return ComparisonResult(overlap, histogram, common, facts, {})

    matchings: tuple[Matching, ...] = tuple(start for start, _ in matched.values())
    estimator = _Estimator(study, shared, fits, found.get("support"))
    results = yield from gather(
        {
            outcome: on(
                partial(Rows.of_outcome, outcome=outcome),
                estimator.steps(outcome, replace(common, matchings=matchings)),
            )
            for outcome in outcomes
        }
    )
    if spread := results[outcomes[0]].facts.weights:
        overlap = replace(overlap, **spread)
    return ComparisonResult(overlap, histogram, common, facts, results)


@dataclass(frozen=True)
class _Estimator:
    study: Study
    shared: SharedFits
    fits: ObservationalFits
    support: ci_dml.Support | None

    def steps(self, outcome: int, adjustment: Adjustment) -> Steps[OutcomeResult]:
        chosen = self.fits.second_look.anchors.get(outcome, [])
        timing = self.study.comparisons[self.fits.comparison].timing
        beside = list(map(took_label, timing.beside if timing else []))
        corrects = (
            adjustment.is_paced or adjustment.matchings or any(a for a, _ in chosen) or beside
        )
        if corrects or self.study.keys.is_auto:
            # Balancing the log odds shrinks them by their noise. Where takers are few for the
            # features that saves most of the controls; elsewhere it would only add bias.
            fewest = self.shared.profile.arm_sizes[self.fits.comparison].min()
            is_thin = fewest < TAKERS_PER_FEATURE * self.study.n_visible(self.fits.comparison)
            labels = [*beside, *map(anchors.label, chosen)]
            adjustment = yield from balancing.balance(
                adjustment, labels, bool(is_thin or adjustment.is_paced)
            )
        result = yield from _adjusted(
            adjustment, self._averages(outcome, adjustment, bool(corrects))
        )
        headline = result.estimates[METHOD]
        if self.support and headline and not (self.study.is_placebo or result.facts.is_constant):
            yield from _adjusted(adjustment, self._details(outcome, result, headline, self.support))
        return result

    def _averages(
        self, outcome: int, adjustment: Adjustment, corrects: bool
    ) -> Steps[OutcomeResult]:
        study, profile = self.study, self.shared.profile

        def wider(*stages: Stage) -> float:
            of_outcome = [self.fits.of(stage, outcome) for stage in ("control_outcome", *stages)]
            return widening(study, profile, self.fits.of("propensity"), of_outcome)

        averages: dict[str, Steps[Any]] = {
            "facts": outcome_facts(
                profile.outcomes.centre[outcome], profile.missing_codes.get(outcome)
            ),
            "overfitting": balancing.overfitting(adjustment),
            "att": weighted_means.estimate(att_terms, wider()),
        }
        if adjustment.tilt:
            averages["weights"] = weight_spread()
        plain = Adjustment(unmatched=adjustment.unmatched)
        if corrects:
            averages["plain"] = _adjusted(plain, weighted_means.estimate(att_terms, wider()))
        if study.keys.estimand == "ATE":
            averages["ate"] = _adjusted(
                plain, weighted_means.estimate(doubly_robust_terms, wider("taker_outcome"))
            )
        if self.support:
            averages["ci_dml"] = ci_dml.average_effect(self.support)
            averages["naive"] = weighted_means.estimate(naive_terms)
        found = yield from gather(averages)
        att, before = (
            found["att"] and found["att"].widened(found["overfitting"]),
            found.get("plain"),
        )
        correction = att.value - before.value if att and before else 0.0
        headline = found.get("ate", att)
        if headline and att and before and "ate" in found:
            error = np.sqrt(headline.std_error**2 + max(0, att.std_error**2 - before.std_error**2))
            headline = headline.moved(correction).widened(error / headline.std_error)
        estimates = {METHOD: headline} | {m: found.get(m) for m in ("ci_dml", "naive")}
        facts = replace(found["facts"], weights=found.get("weights"))
        return OutcomeResult(facts, estimates, adjustment, att, correction)

    def _details(
        self, outcome: int, result: OutcomeResult, headline: Estimate, support: ci_dml.Support
    ) -> Steps[None]:
        study, is_ate = self.study, self.study.keys.estimand == "ATE"
        own = Adjustment(unmatched=result.adjustment.unmatched) if is_ate else result.adjustment
        details: dict[Any, Steps[Any]] = {"sensitivity": _adjusted(own, sensitivity(headline))}
        if result.att:
            details["lift"] = lift(result.att, result.facts.baseline(result.att.value))
        for position, segment in enumerate(study.segments):
            levels = len(segment.levels)
            by_level = weighted_means.by_level(
                doubly_robust_terms, position, levels, headline.widening
            )
            details[position] = _adjusted(own, by_level)
        if study.windows and study.is_pooled:
            place = len(study.segments), len(study.windows.cohorts), headline.widening
            details["cohorts"] = _adjusted(
                own, weighted_means.by_level(doubly_robust_terms, *place)
            )
        if study.heterogeneity(self.fits.comparison) != "none" and result.att:
            att, fits = result.att, self.fits
            learn = partial(by_score, fits, att)
            if study.heterogeneity(fits.comparison) == "pca_kmeans":
                basis = self.shared.clusters
                learn = partial(by_clusters, study, basis, support, att, result.correction)
            details["heterogeneity"] = fit_heterogeneity(
                study, fits.comparison, outcome, att, learn
            )
        detailed = yield from gather(details)
        result.heterogeneity = detailed.get("heterogeneity")
        result.lift = detailed.get("lift", {})
        shift = result.correction * is_ate
        result.tables = {
            "sensitivity": detailed["sensitivity"],
            "segments": [
                row
                for position, segment in enumerate(study.segments)
                for row in segment_rows(study, segment, detailed[position], shift)
            ],
        }
        if study.windows:
            by_cohort = detailed.get("cohorts") or [headline.moved(-shift)]
            result.tables["cohorts"] = cohort_rows(study, by_cohort, shift)
