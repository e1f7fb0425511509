"""How sure a model must be before a customer is given a label."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from scipy.special import betaincinv

from liftmart.arrays import Array
from liftmart.attributes.vocabulary import lacks

# Stricter than 5%, since the best of many cut-offs, and of several learners, is taken.
RISK = 0.01
UNLABELLED = -1
ENOUGH_TO_VOUCH = 30


def needed_families(families: list[pa.Array]) -> list[int]:
    """Those that so few held-out customers lack that nothing vouches for a label without them."""
    return [i for i, lists in enumerate(families) if lacks(lists).sum() < ENOUGH_TO_VOUCH]


def can_be_labelled(families: list[pa.Array], needed: list[int]) -> Array:
    """Not a customer with no token at all, whose chances are only the model's intercept."""
    lacking = np.array(list(map(lacks, families)))
    return np.asarray(~lacking.all(axis=0) & ~lacking[needed].any(axis=0))


def assign(chances: Array, thresholds: Array, eligible: Array | bool = True) -> Array:
    """Each customer's likeliest value, if it is likely enough."""
    likeliest = chances.argmax(axis=1)
    is_sure = chances.max(axis=1) >= thresholds[likeliest]
    return np.where(is_sure & eligible, likeliest, UNLABELLED)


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


def choose_thresholds(
    chances: Array, y: Array, target: float, eligible: Array | bool = True
) -> Thresholds:
    """For each value, the lowest cut-off at which precision is surely at least the target."""
    likeliest, rows = np.where(eligible, chances.argmax(axis=1), UNLABELLED), []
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
