"""A doubt is one reason why a result is not `ok`, with a code, a sentence and a remedy."""

from typing import Any, NamedTuple

from pydantic import model_validator

from liftmart.arrays import Stored

NEGLIGIBLE_SHARE = 0.05
# Bias of unknown size comes first, then bias of known size, then what only blurs the result.
UNBOUNDED, MEASURED, IMPRECISE = range(3)


class Kind(NamedTuple):
    tier: int
    title: str


KINDS = {
    "undated_column": Kind(UNBOUNDED, "A column may follow the action"),
    "part_of_outcome": Kind(UNBOUNDED, "A feature may be part of the outcome"),
    "row_number": Kind(UNBOUNDED, "A feature may be a row number"),
    "missing_code": Kind(UNBOUNDED, "A value may stand for missing"),
    "fee_or_purchase": Kind(UNBOUNDED, "The purchase may be a fee"),
    "late_tail": Kind(UNBOUNDED, "The last days look incomplete"),
    "past_the_end": Kind(UNBOUNDED, "The data ends too soon"),
    "outside_windows": Kind(UNBOUNDED, "The action is too early or too recent"),
    "no_data": Kind(UNBOUNDED, "There is nothing to measure"),
    "too_few_customers": Kind(UNBOUNDED, "Too few customers"),
    "no_overlap": Kind(UNBOUNDED, "No comparable customers"),
    "grouped_action": Kind(UNBOUNDED, "Whole groups acted together"),
    "copied_rows": Kind(UNBOUNDED, "Rows are repeated"),
    "sample_ratio": Kind(UNBOUNDED, "The arms are not the planned size"),
    "not_adjusted": Kind(UNBOUNDED, "Nothing is adjusted for"),
    "copies_action": Kind(UNBOUNDED, "A feature may follow the action"),
    "copies_outcome": Kind(UNBOUNDED, "A feature may follow the action"),
    "too_many_values": Kind(UNBOUNDED, "A feature has too many values"),
    "unlike_any_control": Kind(UNBOUNDED, "Few comparable customers"),
    "missing_rows": Kind(UNBOUNDED, "Rows are missing"),
    "same_day_campaign": Kind(UNBOUNDED, "Another campaign came with it"),
    "panel_rows": Kind(UNBOUNDED, "The rows are periods of the same units"),
    "absent_rows": Kind(UNBOUNDED, "A period with no row may mean zero"),
    "no_controls_left": Kind(UNBOUNDED, "Nobody is left to compare with"),
    "no_earlier_period": Kind(UNBOUNDED, "There is nothing from before the action"),
    "switched_off": Kind(UNBOUNDED, "The action was switched off again"),
    "weak_instrument": Kind(UNBOUNDED, "The offer moved few customers"),
    "defiers": Kind(UNBOUNDED, "The offer put some customers off"),
    "dose_determined": Kind(UNBOUNDED, "Like customers got the same dose"),
    "dose_turns": Kind(UNBOUNDED, "The effect rises and falls with the dose"),
    "unclassified": Kind(UNBOUNDED, "The result is in doubt"),
    "negative_controls": Kind(MEASURED, "Actions that do nothing show effects"),
    "controls_acted_later": Kind(MEASURED, "Controls took the action later"),
    "takers_acted_again": Kind(MEASURED, "Takers took the action again"),
    "bought_on_the_day": Kind(MEASURED, "The action may come with a purchase"),
    "earlier_trends": Kind(MEASURED, "The groups were already drifting apart"),
    "unequal_sizes": Kind(MEASURED, "Larger units move by more"),
    "partial_period": Kind(MEASURED, "The first period is only partly treated"),
    "imbalance": Kind(MEASURED, "The groups still differ"),
    "arms_differ": Kind(MEASURED, "The arms differ by more than chance"),
    "sales_gap": Kind(MEASURED, "Sales are missing on some days"),
    "events_gap": Kind(MEASURED, "Events are missing on some days"),
    "repeated_lines": Kind(MEASURED, "Lines are repeated"),
    "guest_lines": Kind(MEASURED, "Many sales have no customer"),
    "blank_values": Kind(MEASURED, "Lines have no value"),
    "changed_units": Kind(MEASURED, "Amounts change size"),
    "carried_over": Kind(MEASURED, "Earlier orders are still being paid"),
    "borrowed_correction": Kind(MEASURED, "The ATE is approximate"),
    "trimmed": Kind(IMPRECISE, "Some customers are left out"),
    "heavy_control": Kind(IMPRECISE, "Few comparable customers"),
    "one_extreme": Kind(IMPRECISE, "One customer dominates"),
    "few_clusters": Kind(IMPRECISE, "Few clusters"),
    "few_takers": Kind(IMPRECISE, "Few takers"),
    "rare_outcome": Kind(IMPRECISE, "The outcome is rare"),
}


def title(code: str | None) -> str | None:
    """A reason in a few words, for a reader who has only a glance to spare."""
    return KINDS[code].title if code else None


class Doubt(Stored):
    code: str
    message: str
    remedy: str = ""
    feature: str | None = None
    could_move_by: float | None = None  # in the outcome's units
    refuses: bool = False  # no estimate is published

    @model_validator(mode="before")
    @classmethod
    def _from_sentence(cls, given: Any) -> Any:
        """Runs from before 0.4.0 stored the sentence alone."""
        return {"code": "unclassified", "message": given} if isinstance(given, str) else given

    @property
    def sentences(self) -> str:
        return f"{self.message} {self.remedy}".strip()

    def matters(self, estimate: float, std_error: float) -> bool:
        return self.could_move_by is None or is_material(self.could_move_by, estimate, std_error)


class DataFault(Stored):
    """A fault in the rows. How far it could move a result is known once that is estimated."""

    doubt: Doubt
    outcome: str | None = None  # the only one that it concerns
    amount: float = 0.0
    share_of_effect: float = 0.0
    share_of_correction: float = 0.0  # for activity in the action window
    # A share of all sales that may be the takers' alone, and the most of theirs that it could be.
    misplaced: float = 0.0
    share_of_level: float = 0.0

    def for_result(self, estimate: float, correction: float, level: float, takers: float) -> Doubt:
        """`level` is the takers' mean outcome, and `takers` their share of all customers."""
        reach = self.share_of_effect * abs(estimate) + self.share_of_correction * abs(correction)
        reach += min(self.share_of_level, self.misplaced / takers) * abs(level)
        return self.doubt.model_copy(update={"could_move_by": reach + abs(self.amount)})


def is_material(shift: float, estimate: float, std_error: float) -> bool:
    return abs(shift) > max(std_error, NEGLIGIBLE_SHARE * abs(estimate))


def verdict(doubts: list[Doubt]) -> dict[str, Any]:
    """A result's status columns. A refusal leaves out the cautions, which no longer apply."""
    refusals = [doubt for doubt in doubts if doubt.refuses]
    ranked = sorted(refusals or doubts, key=lambda d: (KINDS[d.code].tier, -(d.could_move_by or 0)))
    return {
        "status": "not_estimable" if refusals else "caution" if doubts else "ok",
        "status_code": ranked[0].code if ranked else None,
        "status_reason": " ".join(doubt.sentences for doubt in ranked) or None,
        "cautions": [doubt.model_dump(exclude={"refuses"}) for doubt in ranked],
    }
