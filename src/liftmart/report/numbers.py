"""Numbers as a reader wants them, and where they fall on a chart."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

TICKS = 5


def number(value: float | None, signed: bool = False, error: float | None = None) -> str:
    """Three digits; or, given its error, as many as that leaves worth reading."""
    if value is None:
        return "\u2013"
    digits = 1 if error else 2
    size = abs(error or value)
    decimals = min(8, max(0, digits - math.floor(math.log10(size)))) if size else 0
    return f"{value:{'+' if signed else ''}z,.{decimals}f}".replace("-", "\u2212")


def rounded(value: float | None, signed: bool = False) -> str:
    """A total, to three digits: the rest are noise."""
    if value is None or abs(value) < 1000:
        return number(value, signed)
    if abs(value) >= 1e6:
        return number(value / 1e6, signed) + "M"
    return number(float(f"{value:.3g}"), signed)


def percent(share: float | None, signed: bool = False) -> str:
    if share is None:
        return number(None)
    decimals = 1 if 0.0005 < abs(share) < 0.1 else 0
    return f"{share:{'+' if signed else ''}z,.{decimals}%}".replace("-", "\u2212")


@dataclass(frozen=True)
class Axis:
    """It always shows zero."""

    low: float
    high: float

    @classmethod
    def over(cls, values: Iterable[float | None]) -> Axis:
        known = [0.0, *(value for value in values if value is not None)]
        margin = 0.04 * (max(known) - min(known)) or 1.0
        return cls(min(known) - margin, max(known) + margin)

    def at(self, value: float) -> float:
        """In percent of its length."""
        return round(100 * min(1, max(0, (value - self.low) / (self.high - self.low))), 1)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        rough = (self.high - self.low) / TICKS
        unit = 10 ** math.floor(math.log10(rough))
        step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= rough)
        counts = range(math.ceil(self.low / step), math.floor(self.high / step) + 1)
        return [(self.at(n * step), _tick(n * step)) for n in counts]


def _tick(value: float) -> str:
    size, suffix = next(((s, x) for s, x in ((1e6, "M"), (1e4, "k")) if abs(value) >= s), (1, ""))
    return f"{value / (1e3 if suffix == 'k' else size):,g}{suffix}".replace("-", "\u2212")
