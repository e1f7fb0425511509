"""The marts' names and stored sentences, in a reader's words."""

import re
from typing import Any

from liftmart.findings import Row
from liftmart.report.numbers import short

OUTCOME_WORDS = {
    r"_(\d+)d$": r" over \1 days",
    r"^spend_(in|outside):own ": r"spend \1 its own category ",
    r"^spend_(in|outside):": r"spend \1 ",
    r"^(events|sum):": r"\1 of ",
}
METHODS = {
    "doubly_robust": "Weights with a model of the outcome",
    "ci_dml": "Residual regression",
    "residual_regression": "Residual regression",
    "ci_po": "Groups of equally likely customers",
    "difference_in_differences": "Change from before, against controls",
    "instrument": "Through the offer",
    "doubly_robust_all_customers": "Against all customers, active or not",
    "naive": "Naive, with no adjustment",
}
PER = {
    "ATT": "per taker",
    "ATE": "per customer",
    "LATE": "per customer whom the offer moved",
    "slope": "per added unit of the dose",
}
LONG_FRACTION = re.compile(r"(?<![\w.])\d+\.\d{6,}(?![\w]|\.\d)")
ONE_OF_MANY = re.compile(r"(?<![\d.,])1 (day|week|hour|minute|row|line|taker|customer|unit)s\b")


def tidy(text: str | None) -> str:
    """Stored sentences were put together with no regard for digits or plurals."""
    text = LONG_FRACTION.sub(lambda found: short(float(found[0])), text or "")
    return ONE_OF_MANY.sub(r"1 \1", text)


def action_label(action: str) -> str:
    return re.sub(r"^first_purchase_in:", "First purchase in ", action)


def outcome_label(row: Row) -> str:
    label = str(row["outcome"])
    for pattern, words in OUTCOME_WORDS.items() if row["as_of"] else []:
        label = re.sub(pattern, words, label)
    return ONE_OF_MANY.sub(r"1 \1", label)


def per_whom(result: Row) -> str:
    if result["design"] == "difference_in_differences" and not result["as_of"]:
        return "per treated unit and period"
    is_ratio = result["design"] == "experiment" and "/" in result["outcome"]
    return "on average" if is_ratio else PER[result["estimand"]]


def in_order(name: str) -> list[Any]:
    """A key that puts 7 days before 14."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"([0-9]+)", name))]
