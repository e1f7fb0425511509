"""Numbers as a reader wants them. A minus sign is the plain one, so a figure pastes as a number."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

ABSENT = "\u2013"


def number(value: float | None, signed: bool = False, error: float | None = None) -> str:
    """Three digits; or, given its error, as many as that leaves worth reading."""
    if value is None:
        return ABSENT
    step = abs(error / 3 if error else value / 100)
    decimals = min(8, max(0, -math.floor(math.log10(step)))) if step else 0
    return f"{value:{'+' if signed else ''}z,.{decimals}f}"


def short(value: float | None) -> str:
    """A setting or a count, with no zeros after it."""
    text = number(value)
    return text.rstrip("0").rstrip(".") if "." in text else text


def percent(share: float | None, signed: bool = False) -> str:
    if share is None:
        return ABSENT
    decimals = 1 if 0.0005 < abs(share) < 0.1 else 0
    return f"{share:{'+' if signed else ''}z,.{decimals}%}"


@dataclass(frozen=True)
class Span:
    """The range that a column of bars covers. It always holds zero."""

    low: float
    high: float

    @classmethod
    def over(cls, values: Iterable[float | None]) -> Span:
        known = [0.0, *(value for value in values if value is not None)]
        margin = 0.04 * (max(known) - min(known)) or 1.0
        return cls(min(known) - margin, max(known) + margin)

    def at(self, value: float) -> float:
        """In percent of its length."""
        return round(100 * (value - self.low) / (self.high - self.low), 1)
