"""What is done to the controls' odds and to m0 after the models are fitted. Just the values."""

from dataclasses import dataclass

import numpy as np

from liftmart.arrays import Array, Stored, StoredArray


def pace_label(comparison: int, outcome: int | None = None) -> str:
    """The name among a block's arrays of the paced odds, or of what an outcome's m0 gains."""
    return f"{comparison}/pace" + ("" if outcome is None else f"/{outcome}")


def day_label(comparison: int) -> str:
    """That of a day for each control, drawn by their chance of acting on it."""
    return f"{comparison}/pace/day"


class Unmatched(Stored):
    """The values of a code that no control has. Takers with one are trimmed."""

    comparison: int
    code: str
    keys: StoredArray


@dataclass(frozen=True)
class Tilt:
    """Odds are multiplied by exp(rates . u), and m0 gains slopes . u."""

    anchors: list[str]  # u is m0 and these arrays
    with_log_odds: bool  # as one more column of u
    rates: Array
    slopes: Array
    log_factor: float = 0.0
    level: float = 0.0


@dataclass(frozen=True)
class Matching:
    """For each value of a code, a factor on its controls' odds and what its m0 gains."""

    code: str
    keys: Array  # sorted
    sizes: Array
    factors: Array
    levels: Array

    def place(self, keys: Array) -> Array:
        return np.minimum(np.searchsorted(self.keys, keys), len(self.keys) - 1)


@dataclass(frozen=True)
class Adjustment:
    is_paced: bool = False
    unmatched: tuple[Unmatched, ...] = ()
    tilt: Tilt | None = None
    matchings: tuple[Matching, ...] = ()

    @property
    def is_none(self) -> bool:
        return not (self.is_paced or self.unmatched or self.tilt or self.matchings)
