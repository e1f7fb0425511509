"""What a column's values are, seen as text."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from liftmart.text import loosely

TRUTH = {"true": 1, "yes": 1, "y": 1, "t": 1, "1": 1, "false": 0, "no": 0, "n": 0, "f": 0, "0": 0}
NO_ANSWER = ("na", "n/a", "null", "nan")
EMAIL = re.compile(r"\S+@\S+\.\S+")
# Common first names and surnames repeat, so only the column's name gives them away.
PERSONAL = re.compile(
    "(f|l|.*(first|last|middle|given|family|full|sur|fore|nick|display|user|cust|customer|client"
    "|contact|member|buyer|holder|billing))?name|.*(e?mail(address)?|street|phone(number)?"
    "|address(line)?[12]?)"
)


@dataclass(frozen=True)
class ValueCounts:
    commonest: list[tuple[str, int]]  # null is MISSING
    distinct: int

    def mostly(self, pattern: re.Pattern[str]) -> bool:
        matches = sum(bool(pattern.fullmatch(value)) for value, _ in self.commonest)
        return matches > len(self.commonest) / 2

    def name_people(self, column: str) -> bool:
        """A column such as `email` may also say only whether the customer takes e-mail."""
        return self.mostly(EMAIL) or (
            self.distinct > 3 and bool(PERSONAL.fullmatch(loosely(column)))
        )


def plain_value(value: object) -> str:
    """So that 1, 1.0 and "1" are one value, and so are Yes and yes."""
    text = str(value).strip().lower()
    whole, point, decimals = text.partition(".")
    return whole if point and whole.lstrip("-").isdigit() and not decimals.strip("0") else text


def is_yes_or_no(values: Iterable[str]) -> bool:
    """N, T and F together are the initials of three arms."""
    plain = set(map(plain_value, values))
    return plain <= TRUTH.keys() and not (plain & {"y", "n"} and plain & {"t", "f"})
