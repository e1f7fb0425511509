"""Turns diagnostics into plain words: why an effect can't be estimated, or is in doubt."""

from collections.abc import Iterator
from typing import NamedTuple

from liftmart.designs.observational.overlap import Overlap
from liftmart.doubts import Doubt
from liftmart.inference.balance import Balance
from liftmart.inference.cautions import EXCLUDE, NO_FEATURES, few_clusters, refusal, too_many_values
from liftmart.inference.suspect_columns import about_suspects
from liftmart.learning.suspects import Suspect
from liftmart.learning.targets import MIN_CONTROLS, MIN_TAKERS
from liftmart.passes.study import Study
from liftmart.spec.analyses import WHICH_DESIGN
from liftmart.text import plain_name, rounded_number

TRIMMED_CAUTION = 0.02
TRIMMED_HOPELESS = 0.9
BEYOND_CAUTION = 0.05
BEYOND_HOPELESS = 0.5
CONTROL_SHARE_CAUTION = 0.05
ODDS_PER_TAKER_CAUTION = 0.6
ODDS_PER_TAKER_HOPELESS = 0.2
COPIES_ACTION = 3.0

NARROW = "If the action was open only to some customers, study only those."


class CodeFacts(NamedTuple):
    matched: list[str]
    too_large: list[str]  # they matter, but have too many values to match on
    acting_together: list[str]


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
            "Name the customer's or the group's column in cluster_column. If the rows are periods"
            ' before and after a change, use "design": "difference_in_differences".'
            f" {WHICH_DESIGN}",
            name,
        )
    if feature.startswith("first_day_") and study.windows:
        return refusal(
            "no_overlap",
            "No overlap: these takers are new customers, and hardly any other new customer bought"
            " as much or as little on their first day.",
            "Load the sign-ups of those who did not take the action too, as events or as dated rows"
            " of customers.",
        )
    for suspect in suspects:
        _, first, width, _ = suspect.column
        if gap >= 1 and feature in study.features[first : first + width]:
            return about_suspects([suspect], "It tells takers from controls almost perfectly.")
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
    feature, gap = balance.largest(balance.between_customers)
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
    yield from few_clusters(study, min(overlap.taker_clusters, overlap.control_clusters))
    for name in map(plain_name, codes.too_large):
        yield too_many_values(name)
    yield from study.comparisons[balance.comparison].doubts
    if not balance.has_features and not (study.codes or codes.matched):
        yield NO_FEATURES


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
