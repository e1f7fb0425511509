"""Turns diagnostics into plain words: why an effect can't be estimated, or is in doubt."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from liftmart.arrays import Array
from liftmart.diagnostics.balance import Balance
from liftmart.diagnostics.overlap import Overlap
from liftmart.effects.doubly_robust import FEW_TAKERS
from liftmart.effects.estimate import Estimate
from liftmart.effects.rows import Rows
from liftmart.learning.targets import MIN_CONTROLS, MIN_TAKERS
from liftmart.passes.steps import Span, Steps
from liftmart.passes.study import Study

TRIMMED_CAUTION = 0.02
TRIMMED_HOPELESS = 0.9
BEYOND_CAUTION = 0.05
BEYOND_HOPELESS = 0.5
CONTROL_SHARE_CAUTION = 0.05
ODDS_PER_TAKER_HOPELESS = 0.2
IMBALANCE_CAUTION = 0.25
IMBALANCE_NOISE_ERRORS = 4  # among hundreds of features, some differ this much by chance
COPIES_ACTION = 3.0
COPIES_OUTCOME = 0.99
ALL_EXPLAINED = 0.999
ONE_UNIT_SHARE = 0.5
FEW_CLUSTERS = 30


@dataclass(frozen=True)
class OutcomeFacts:
    is_constant: bool
    variance: float
    explained: float  # the out-of-sample R squared among controls
    taker_mean: float  # among those kept


def outcome_facts(centre: float) -> Steps[OutcomeFacts]:
    def describe(rows: Rows) -> dict[str, Any]:
        controls = 1 - rows.took
        terms = np.array([np.ones_like(rows.y), rows.y, rows.y**2, rows.residual**2])
        return {
            "span": Span.of(rows.y),
            "all": terms.sum(axis=1),
            "controls": terms @ controls,
            "takers": terms @ (rows.took * rows.in_overlap),
        }

    def variance(sums: Array) -> float:
        return float(sums[2] / sums[0] - (sums[1] / sums[0]) ** 2)

    seen = yield describe
    controls, spread = seen["controls"], variance(seen["controls"])
    return OutcomeFacts(
        is_constant=bool(seen["span"].high == seen["span"].low),
        variance=variance(seen["all"]),
        explained=1 - controls[3] / controls[0] / spread if spread > 0 else 0.0,
        taker_mean=centre + seen["takers"][1] / max(seen["takers"][0], 1),
    )


def too_few(controls: int, takers: int) -> str:
    if not takers:
        return "There are no takers: nobody eligible took the action."
    if not controls:
        return "There are no controls: everyone eligible took the action."
    if takers < MIN_TAKERS:
        return f"Too few takers: {takers}, and an estimate needs {MIN_TAKERS}."
    return f"Too few controls: {controls}, and an estimate needs {MIN_CONTROLS}."


def lacks_overlap(overlap: Overlap) -> bool:
    return (
        overlap.takers_kept < MIN_TAKERS
        or overlap.controls_kept < MIN_CONTROLS
        or overlap.takers_trimmed > TRIMMED_HOPELESS * overlap.n_takers
        or overlap.takers_beyond_controls > BEYOND_HOPELESS * overlap.takers_kept
        or overlap.odds_per_taker < ODDS_PER_TAKER_HOPELESS
    )


def no_overlap(study: Study, overlap: Overlap, balance: Balance) -> str:
    if study.keys.estimand == "ATE" and overlap.n_takers < 0.01 * overlap.n_controls:
        return (
            "No overlap for the ATE: most customers have almost no chance of acting. Ask"
            " for the ATT."
        )
    feature, _ = balance.largest(balance.before)
    return (
        "No overlap: the features tell takers from controls almost perfectly, so no control can"
        f" stand in for a taker. They differ most in {feature!r}; if it was measured after the"
        " action, exclude it."
    )


def doubts_about_comparison(study: Study, overlap: Overlap, balance: Balance) -> list[str]:
    doubts = []
    feature, gap = balance.largest(balance.before)
    if gap > COPIES_ACTION:
        doubts.append(f"The feature {feature!r} all but determines who took the action.")
    if overlap.takers_trimmed > TRIMMED_CAUTION * overlap.n_takers:
        doubts.append(
            f"Poor overlap: {overlap.takers_trimmed / overlap.n_takers:.0%} of takers had no"
            " comparable control and were trimmed, so the estimate is for the rest. They stand"
            f" out in {balance.largest(balance.trimmed)[0]!r}."
        )
    if (
        study.keys.estimand == "ATE"
        and overlap.controls_trimmed > TRIMMED_CAUTION * overlap.n_controls
    ):
        doubts.append(
            f"Poor overlap: {overlap.controls_trimmed / overlap.n_controls:.0%} of controls had no"
            " comparable taker and were trimmed, so the estimate is for the rest."
        )
    if overlap.takers_beyond_controls > max(BEYOND_CAUTION * overlap.takers_kept, 5):
        doubts.append(
            f"Poor overlap: {overlap.takers_beyond_controls / overlap.takers_kept:.0%} of takers"
            f" were likelier to act than any control. The arms differ most in {feature!r}."
        )
    if overlap.largest_control_share > CONTROL_SHARE_CAUTION:
        doubts.append(
            f"Poor overlap: one control holds {overlap.largest_control_share:.0%} of the"
            " control weight."
        )
    feature, gap = balance.largest(balance.after)
    noise = np.sqrt(1 / overlap.effective_takers + 1 / overlap.effective_controls)
    if gap > max(IMBALANCE_CAUTION, IMBALANCE_NOISE_ERRORS * noise):
        doubts.append(
            f"After weighting, the arms still differ by {gap:.2f} standard deviations in"
            f" {feature!r}."
        )
    clusters = min(overlap.taker_clusters, overlap.control_clusters)
    if study.keys.cluster_column and clusters < FEW_CLUSTERS:
        doubts.append(f"One arm has only {clusters} clusters.")
    doubts += study.comparisons[balance.comparison].doubts
    if not study.n_visible(balance.comparison):
        doubts.append(
            "There are no features, so this is an effect only if the action was randomised."
        )
    return doubts


def doubts_about_outcome(
    found: Estimate, facts: OutcomeFacts, closest: tuple[str, float]
) -> list[str]:
    doubts = []
    feature, correlation = closest
    if correlation > COPIES_OUTCOME or facts.explained > ALL_EXPLAINED:
        doubts.append(
            f"The feature {feature!r} all but determines the outcome. If it was measured after"
            " the action, it hides the effect: exclude it."
        )
    if found.n_treated < FEW_TAKERS:
        doubts.append(f"Few takers: only {found.n_treated}.")
    elif found.variance_floored:
        doubts.append(
            f"Few takers for so skewed an outcome: {found.n_treated:,} can miss its rare large"
            " values, so their variance is taken to be at least the controls'."
        )
    if found.largest_share > ONE_UNIT_SHARE and found.n_treated >= FEW_TAKERS:
        doubts.append(
            f"One extreme customer or cluster accounts for {found.largest_share:.0%} of"
            " the variance."
        )
    return doubts


def segment_row(found: Estimate) -> dict[str, Any]:
    if found.variance_floored or found.largest_share > ONE_UNIT_SHARE:
        return found.row() | {"status": "caution", "status_reason": "It rests on few customers."}
    return found.row() | {"status": "ok"}
