"""Headline effects as lines of plain text, for a terminal."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from liftmart.doubts import title
from liftmart.report.names import in_order
from liftmart.report.numbers import number
from liftmart.report.verdicts import finding

LISTED_EFFECTS = 40
CHOSEN_LISTS = "select * from policy_value where is_chosen"
ESTIMANDS = {
    "ATT": "the average effect on those who acted (ATT)",
    "ATE": "the average effect on everyone (ATE)",
    "LATE": "the average effect on those who acted because of the offer (LATE)",
    "slope": "the average effect of one more unit",
}


def effect_lines(att: Sequence[Mapping[str, Any]]) -> Iterator[str]:
    widths = [max(len(row[name]) for row in att) for name in ("action", "outcome")]
    for row in sorted(att, key=lambda row: in_order(row["outcome"])):
        effect = f"not estimable. {row['status_reason']}"
        if row["estimate"] is not None:
            times, unit = (100, " points") if row["is_rate"] else (1, "")
            digits = max(0, 2 - math.floor(math.log10(times * row["std_error"])))
            numbers = (times * row[name] for name in ("estimate", "ci_low", "ci_high"))
            value, low, high = (f"{number:+,.{digits}f}" for number in numbers)
            status = ": ".join(filter(None, (row["status"], title(row["status_code"]))))
            if not (found := finding(dict(row))).is_clear:
                status += f" ({found.label.lower()})"
            effect = f"{value:>9}{unit}  95% interval {low:>9} to {high:>9}  {status}"
        yield f"  {row['action']:<{widths[0]}}  {row['outcome']:<{widths[1]}}  {effect}"


def policy_lines(chosen: Sequence[Mapping[str, Any]]) -> Iterator[str]:
    for row in chosen:
        error = (row["ci_high"] - row["ci_low"]) / 4
        value, low, high = (
            number(row[name], True, error)
            for name in ("net_value_per_customer", "ci_low", "ci_high")
        )
        yield f"  {row['verdict']}"
        if row["share_treated"]:
            yield (
                f"  The list in recommendations treats {row['share_treated']:.0%} of the customers."
                f" After costs it earns {value} for each customer, treated or not"
                f" ({low} to {high})."
            )
