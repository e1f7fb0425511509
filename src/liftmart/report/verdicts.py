"""What a result says, how sure it is and what to do next, in plain sentences."""

from typing import NamedTuple

from liftmart.doubts import IMPRECISE, KINDS
from liftmart.findings import Row
from liftmart.report.names import outcome_label, per_whom
from liftmart.report.units import Unit

FALSE_DISCOVERY_RATE = 0.05
RESTS_ON = {
    "observational": "This was no experiment, so a cause that the data lacks could bias it.",
    "experiment": "Chance decided who got it, so nothing else explains the difference.",
    "difference_in_differences": "It assumes that takers and controls would have moved alike.",
    "instrument": "It assumes that the offer changes the outcome only through the action.",
    "dose": "It assumes that the features hold all that drives both the dose and the outcome.",
}


class Reading(NamedTuple):
    style: str
    label: str

    @property
    def is_clear(self) -> bool:
        return self.style in ("up", "down")


def finding(att: Row) -> Reading:
    """Among many actions, some miss zero by chance."""
    if att["estimate"] is None:
        return Reading("none", "No estimate")
    if att.get("is_negative_control"):
        return Reading("flat", "Negative control")
    if att["ci_low"] <= 0 <= att["ci_high"]:
        return Reading("flat", "Could be nothing")
    if att["q_value"] > FALSE_DISCOVERY_RATE:
        return Reading("flat", "Could be chance")
    return Reading("up", "Raises it") if att["estimate"] > 0 else Reading("down", "Lowers it")


def how_much(it: Row) -> str:
    unit, outcome, found = it["unit"], outcome_label(it), it["finding"]
    if it["estimate"] is None:
        return f"The effect on {outcome} could not be estimated."
    if it["is_negative_control"]:
        return "This action is known to do nothing. It is here to test the method."
    if found.is_clear:
        verb, size = "raises" if found.style == "up" else "lowers", abs(it["estimate"])
        subject = "A larger dose" if it["design"] == "dose" else "This"
        amount = unit.amount(size, it["std_error"])
        return f"{subject} {verb} {outcome} by about {amount} {per_whom(it)}."
    return f"The effect on {outcome} {found.label.lower()}."


def how_sure(it: Row) -> str:
    unit, found = it["unit"], it["finding"]
    span = f"The 95% interval runs from {unit.between(it['ci_low'], it['ci_high'])} {per_whom(it)}."
    if found.is_clear:
        return f"{span} {RESTS_ON[it['design']]}"
    guess = f"The best guess is {unit.amount(it['estimate'], it['std_error'], signed=True)}"
    if it["ci_low"] <= 0 <= it["ci_high"]:
        return f"{span} {guess}, but the data can't rule out zero."
    return f"{span} {guess}, but among this many actions a few would miss zero by luck."


def next_step(it: Row) -> str:
    found, value = it["finding"], it["value"]
    if it["estimate"] is None:
        return "Follow the remedy below, and build again."
    if it["is_negative_control"]:
        return "There is nothing to decide."
    if any(KINDS[caution["code"]].tier != IMPRECISE for caution in it["cautions"]):
        return "Don't move money on this yet. Follow the remedy for each warning below."
    if any(
        placebo["estimate"] is not None and not placebo["ci_low"] <= 0 <= placebo["ci_high"]
        for placebo in it["placebo_effects"]
    ):
        return "Confirm it with an experiment first, since the takers differed before they acted."
    is_priced = value["net_profit"] is not None
    if is_priced and value["net_profit_ci_high"] < 0:
        return "Cut its cost or stop it. Even at the top of the interval, it does not pay."
    if not found.is_clear:
        more = "a larger test" if it["design"] == "experiment" else "more data or an experiment"
        return f"Don't count on it, and don't take it as proof of no effect. Settle it with {more}."
    confirm = " Before a large decision, confirm it with an experiment."
    confirm *= it["design"] not in ("experiment", "instrument")
    if is_priced and value["net_profit_ci_low"] > 0:
        return f"Keep it. It pays for itself even at the low end of the interval.{confirm}"
    if is_priced:
        return "Keep it small for now. It has an effect, but it may not cover its cost."
    if it["design"] == "dose":
        return f"Choose the dose from the curve below.{confirm}"
    if found.style == "down":
        return f"If you want more of this outcome, stop the action or change it.{confirm}"
    return f"Weigh this against what the action costs.{confirm}"


def weight_of(caution: Row, it: Row) -> str:
    """Whether a warning matters to this result."""
    if it["estimate"] is None:
        return "This is why there is no estimate."
    if KINDS[caution["code"]].tier == IMPRECISE:
        return "This matters a little: read the result as rough."
    if (reach := caution["could_move_by"]) is None:
        return "This matters: it could move the result by an unknown amount."
    unit: Unit = it["unit"]
    erases = ", which is more than the whole estimate" * (reach >= abs(it["estimate"]))
    return f"This matters: it could move the result by about {unit.total(reach)}{erases}."
