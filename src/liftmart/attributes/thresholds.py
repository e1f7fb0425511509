"""How sure a model must be before a customer is given a label."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import betaincinv

from liftmart.arrays import Array

# Stricter than 5%, since the best of many cut-offs, and of several learners, is taken.
RISK = 0.01
UNLABELLED = -1


def assign(chances: Array, thresholds: Array) -> Array:
    """Each customer's likeliest value, if it is likely enough."""
    likeliest = chances.argmax(axis=1)
    return np.where(chances.max(axis=1) >= thresholds[likeliest], likeliest, UNLABELLED)


def precision_bound(right: Array, given: Array) -> Array:
    """Clopper and Pearson's one-sided lower bound."""
    return np.where(right > 0, betaincinv(np.maximum(right, 1), given - right + 1, RISK), 0.0)


@dataclass(frozen=True)
class Thresholds:
    rows: list[dict[str, Any]]  # one for each value

    @property
    def cuts(self) -> Array:
        return np.array([row.get("threshold", np.inf) for row in self.rows])

    @property
    def recall(self) -> float:
        return float(np.mean([row["recall"] for row in self.rows]))


def choose_thresholds(chances: Array, y: Array, target: float) -> Thresholds:
    """For each value, the lowest cut-off at which precision is surely at least the target."""
    likeliest, rows = chances.argmax(axis=1), []
    for value in range(chances.shape[1]):
        scores, is_right = chances[likeliest == value, value], y[likeliest == value] == value
        order = np.argsort(-scores, kind="stable")
        ends = np.flatnonzero(np.diff(scores[order], append=-1))  # ties are taken together
        right, given = np.cumsum(is_right[order])[ends], ends + 1
        bounds = precision_bound(right, given)
        row: dict[str, Any] = {"n_known": int((y == value).sum()), "recall": 0.0}
        if len(reached := np.flatnonzero(bounds >= target)):
            last = reached[-1]
            row |= {
                "threshold": scores[order][ends[last]],
                "precision": right[last] / given[last],
                "precision_low": bounds[last],
                "recall": right[last] / row["n_known"],
            }
        elif len(ends):
            best = bounds.argmax()
            row["status_reason"] = (
                f"A precision of {target:.0%} can't be shown. At best {right[best]:,} of"
                f" {given[best]:,} labels are right, which assures only {bounds[best]:.0%}."
            )
        else:
            row["status_reason"] = "It is not the likeliest value for any held-out customer."
        rows.append(row)
    return Thresholds(rows)
