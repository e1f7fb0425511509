"""Turns diagnostics into plain words: why an effect can't be estimated, or is in doubt."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from liftmart.diagnostics import readings
from liftmart.diagnostics.balance import Balance
from liftmart.diagnostics.outcome_facts import OutcomeFacts
from liftmart.diagnostics.overlap import Overlap
from liftmart.doubts import Doubt
from liftmart.effects.doubly_robust import FEW_TAKERS
from liftmart.effects.estimate import Estimate
from liftmart.learning.suspects import Suspect
from liftmart.learning.targets import MIN_CONTROLS, MIN_TAKERS
from liftmart.passes.study import Study
from liftmart.text import plain_name, rounded_number

TRIMMED_CAUTION = 0.02
TRIMMED_HOPELESS = 0.9
BEYOND_CAUTION = 0.05
BEYOND_HOPELESS = 0.5
CONTROL_SHARE_CAUTION = 0.05
ODDS_PER_TAKER_CAUTION = 0.6
ODDS_PER_TAKER_HOPELESS = 0.2
COPIES_ACTION = 3.0
ALL_EXPLAINED = 0.999
ONE_UNIT_SHARE = 0.5
FEW_CLUSTERS = 30
FEW_EVENTS = 10

MORE_TAKERS = "Include more customers, or a longer action window."
EXCLUDE = "If it was measured after the action, list it in exclude_features."
NARROW = "If the action was open only to some customers, study only those."


class CodeFacts(NamedTuple):
    matched: list[str]
    too_large: list[str]  # they matter, but have too many values to match on
    acting_together: list[str]


def refusal(code: str, message: str, remedy: str = "", feature: str | None = None) -> Doubt:
    return Doubt(code=code, message=message, remedy=remedy, feature=feature, refuses=True)


def too_few(controls: int, takers: int) -> Doubt:
    code = "too_few_customers"
    if not takers:
        message = "There are no takers: nobody eligible took the action."
        return refusal(code, message, "Check the action's spelling and the dates.")
    if not controls:
        message = "There are no controls: everyone eligible took the action."
        return refusal(code, message, "Include customers who did not take it.")
    if takers < MIN_TAKERS:
        return refusal(
            code, f"Too few takers: {takers}, and an estimate needs {MIN_TAKERS}.", MORE_TAKERS
        )
    message = f"Too few controls: {controls}, and an estimate needs {MIN_CONTROLS}."
    return refusal(code, message, "Include more customers who did not take the action.")


def lacks_overlap(overlap: Overlap) -> bool:
    return (
        overlap.takers_kept < MIN_TAKERS
        or overlap.controls_kept < MIN_CONTROLS
        or overlap.takers_trimmed > TRIMMED_HOPELESS * overlap.n_takers
        or overlap.takers_beyond_controls > BEYOND_HOPELESS * overlap.takers_kept
        or overlap.odds_per_taker < ODDS_PER_TAKER_HOPELESS
    )


def no_overlap(
    study: Study, overlap: Overlap, balance: Balance, codes: CodeFacts, suspects: list[Suspect]
) -> Doubt:
    if study.keys.estimand == "ATE" and overlap.n_takers < 0.01 * overlap.n_controls:
        message = "No overlap for the ATE: most customers have almost no chance of acting."
        return refusal("no_overlap", message, "Ask for the ATT.")
    feature, gap = balance.largest(balance.before)
    if codes.acting_together and gap < 1:
        name = plain_name(codes.acting_together[0])
        return refusal(
            "grouped_action",
            f"Rows with the same {name!r} nearly all took the action, or all did not. Either each"
            " customer has several rows, or whole groups such as stores acted together.",
            "Name the customer's or the group's column in cluster_column.",
            name,
        )
    for suspect in suspects:
        _, first, width, _ = suspect.column
        if gap >= 1 and feature in study.features[first : first + width]:
            return readings.about_suspects(
                [suspect], "It tells takers from controls almost perfectly."
            )
    if (
        study.comparisons[balance.comparison].pacing
        and overlap.takers_trimmed < overlap.n_takers / 2
        and overlap.odds_per_taker < ODDS_PER_TAKER_HOPELESS
        and gap < COPIES_ACTION
    ):
        return refusal(
            "no_overlap",
            "No overlap: nearly everyone who shopped as the takers did also took the action, so no"
            " control can stand in for a taker.",
            "The effect of a step that comes with every order can't be told from the order's own.",
        )
    return refusal(
        "no_overlap",
        "No overlap: the features tell takers from controls almost perfectly, so no control can"
        f" stand in for a taker. They differ most in {feature!r}.",
        EXCLUDE,
        feature,
    )


def doubts_about_comparison(
    study: Study, overlap: Overlap, balance: Balance, codes: CodeFacts, is_paced: bool
) -> Iterator[Doubt]:
    feature, gap = balance.largest(balance.before)
    if gap > COPIES_ACTION:
        message = f"The feature {feature!r} all but determines who took the action."
        yield Doubt(code="copies_action", message=message, remedy=EXCLUDE, feature=feature)
    yield from _trimming(study, overlap, balance, codes)
    if overlap.takers_beyond_controls > max(BEYOND_CAUTION * overlap.takers_kept, 5):
        yield Doubt(
            code="unlike_any_control",
            message=f"{overlap.takers_beyond_controls / overlap.takers_kept:.0%} of takers were"
            f" likelier to act than any control. The two groups differ most in {feature!r}.",
            remedy=NARROW,
            feature=feature,
        )
    elif is_paced and overlap.odds_per_taker < ODDS_PER_TAKER_CAUTION:
        yield Doubt(
            code="unlike_any_control",
            message="Few controls shopped as the takers did just before acting.",
            remedy="If a kind of order always brings the action, hold some such customers back.",
        )
    if overlap.largest_control_share > CONTROL_SHARE_CAUTION:
        yield Doubt(
            code="heavy_control",
            message=f"Few controls resemble the takers: one holds"
            f" {overlap.largest_control_share:.0%} of the controls' weight.",
            remedy="Include more customers who did not take the action.",
        )
    clusters = min(overlap.taker_clusters, overlap.control_clusters)
    if study.keys.cluster_column and clusters < FEW_CLUSTERS:
        yield Doubt(
            code="few_clusters",
            message=f"The takers or the controls come from only {clusters} clusters.",
            remedy=f"Include at least {FEW_CLUSTERS} of each.",
        )
    for name in map(plain_name, codes.too_large):
        yield Doubt(
            code="too_many_values",
            message=f"{name!r} goes with both the action and the outcome, but has too many values"
            " to compare customers within each.",
            remedy="Group its values, or put fewer actions in the analysis.",
            feature=name,
        )
    yield from study.comparisons[balance.comparison].doubts
    if not balance.has_features and not (study.codes or codes.matched):
        yield Doubt(
            code="not_adjusted",
            message="There are no features that vary, so this is an effect only if the action was"
            " randomised.",
            remedy="Add columns that were measured before the action.",
        )


def _trimming(
    study: Study, overlap: Overlap, balance: Balance, codes: CodeFacts
) -> Iterator[Doubt]:
    if overlap.takers_trimmed > TRIMMED_CAUTION * overlap.n_takers:
        feature = balance.largest(balance.trimmed)[0]
        cause, remedy = f"They stand out in {feature!r}.", f"{EXCLUDE} {NARROW}"
        if codes.matched:
            feature = plain_name(codes.matched[0])
            cause = f"A control must have the same {feature!r}."
            remedy = "To keep them, group that column's values."
        yield Doubt(
            code="trimmed",
            message=f"{overlap.takers_trimmed / overlap.n_takers:.0%} of takers had no comparable"
            f" control and were trimmed, so the estimate is for the rest. {cause}",
            remedy=remedy,
            feature=feature,
        )
    share = overlap.controls_trimmed / overlap.n_controls
    if study.keys.estimand == "ATE" and share > TRIMMED_CAUTION:
        yield Doubt(
            code="trimmed",
            message=f"{share:.0%} of controls had no comparable taker and were trimmed, so the"
            " estimate is for the rest.",
            remedy="Ask for the ATT, which needs no taker for each control.",
        )


def imbalance(balance: Balance, outcome: int, scale: float) -> Doubt:
    """The feature whose remaining gap could cause the most bias."""
    feature, bias = balance.largest(balance.bias(outcome) * scale)
    return Doubt(
        code="imbalance",
        message=f"After weighting, takers and controls still differ in {feature!r}, by enough to"
        f" move the estimate by about {rounded_number(bias)}.",
        remedy="Include more controls who are like the takers in it.",
        feature=feature,
        could_move_by=bias,
    )


def borrowed_correction(correction: float) -> Doubt:
    return Doubt(
        code="borrowed_correction",
        message=f"The ATE includes a correction of {rounded_number(correction)} for recent orders,"
        " codes or products of features, which was measured on the takers alone.",
        remedy="Ask for the ATT, for which it is exact.",
        could_move_by=abs(correction),
    )


def doubts_about_outcome(
    found: Estimate, facts: OutcomeFacts, closest: tuple[str, float]
) -> Iterator[Doubt]:
    if facts.explained > ALL_EXPLAINED:
        yield Doubt(
            code="copies_outcome",
            message=f"The features all but determine the outcome, {closest[0]!r} most of all, which"
            " would hide any effect.",
            remedy=EXCLUDE,
            feature=closest[0],
        )
    if found.n_treated < FEW_TAKERS:
        message = f"Few takers: only {found.n_treated} customers took the action."
        yield Doubt(code="few_takers", message=message, remedy=MORE_TAKERS)
        return
    if facts.is_rate:
        rates = facts.taker_mean, facts.baseline(found.value)
        if found.n_treated * max(min(rate, 1 - rate) for rate in rates) < FEW_EVENTS:
            yield Doubt(
                code="rare_outcome",
                message=f"The outcome is the same for nearly everyone: {facts.taker_mean:.1%} of"
                " takers have it. So the range rests on a few customers.",
                remedy="Include more customers, or choose an outcome that varies more.",
            )
        return
    if found.variance_floored:
        yield Doubt(
            code="rare_outcome",
            message="The outcome is skewed: a few large values dominate it, and"
            f" {found.n_treated:,}"
            " takers can miss them. We widened the range for that.",
            remedy=MORE_TAKERS,
        )
    if found.largest_share > ONE_UNIT_SHARE:
        yield Doubt(
            code="one_extreme",
            message=f"One extreme customer or cluster accounts for {found.largest_share:.0%} of the"
            " uncertainty.",
            remedy="If it is a wholesale or test account, leave it out.",
        )


def segment_row(found: Estimate) -> dict[str, Any]:
    if found.variance_floored or found.largest_share > ONE_UNIT_SHARE:
        return found.row() | {"status": "caution", "status_reason": "It rests on few customers."}
    return found.row() | {"status": "ok"}
