"""Walks a ladder of penalties, one warm start after another, towards the least held-out loss."""

from dataclasses import dataclass, field

import numpy as np

from liftmart.arrays import Array

RUNG = 4.0
WORTHWHILE_GAIN = 0.05  # in log likelihood
MAX_RUNGS = 14


@dataclass
class PenaltySearch:
    """Penalties are per training row: the objective is mean loss + penalty / 2 * |b|^2."""

    penalty: float
    remaining: list[float] | None = None  # a grid that the spec fixes
    curve: list[tuple[float, float]] = field(default_factory=list)  # penalty, held-out loss

    def record(self, loss: float, dispersion: float) -> bool:
        """Note the fit at the current penalty, and move to the next one if there is any."""
        best = min((seen for _, seen in self.curve), default=np.inf)
        self.curve.append((self.penalty, loss))
        if self.remaining is not None:
            more = bool(self.remaining)
            if more:
                self.penalty = self.remaining.pop(0)
            return more
        first = self.curve[0][0]
        gained = (best - loss) / dispersion > WORTHWHILE_GAIN
        if gained and len(self.curve) < MAX_RUNGS:
            self.penalty *= RUNG if self.penalty > first else 1 / RUNG
            return True
        if len(self.curve) == 2 and (loss - best) / dispersion > WORTHWHILE_GAIN:
            self.penalty = first * RUNG
            return True
        return False

    def chosen(self, one_weaker: bool) -> float:
        """The penalty with the least held-out loss, or the next weaker one that was tried."""
        best = min(self.curve, key=lambda point: point[1])[0]
        return max((p for p, _ in self.curve if one_weaker and p < best), default=best)


def first_guess(scores: Array, eigenvalues: Array, information: float, rows: float) -> float:
    """The penalty with the least unbiased risk estimate (Mallows' Cp), seen from the null model.

    `scores` are the squared z-statistics along the eigenvectors of the features' correlation.
    """
    candidates = information * RUNG ** np.arange(-12.0, 4.0)
    kept = information * eigenvalues / (information * eigenvalues + candidates[:, None])
    risk = (1 - kept) ** 2 @ scores + 2 * kept.sum(axis=1)
    return float(candidates[np.argmin(risk)] / rows)
