"""The effect on the compliers: the offer's effect on the outcome, a, over that on the action, b.

Each is a doubly robust ATE. The interval is Anderson and Rubin's: every t for which the offer has
no clear effect on Y - t D. It holds however weak the offer is, and may have no bounds.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from liftmart.arrays import Array
from liftmart.findings import Row
from liftmart.inference import weighted_means
from liftmart.inference.estimate import Estimate
from liftmart.inference.rows import Rows
from liftmart.inference.weighted_means import Terms, ate_terms
from liftmart.passes.steps import Steps


@dataclass(frozen=True)
class Late:
    effects: Array  # of the offer, on the outcome and on the action
    covariance: Array
    estimate: Estimate  # of their ratio, with its error by the delta method

    def of_offer(self, place: int) -> Estimate:
        error = float(np.sqrt(max(self.covariance[place, place], 1e-300)))
        return replace(self.estimate, value=float(self.effects[place]), std_error=error)

    @property
    def strength(self) -> float:
        """The first stage's F statistic."""
        return float(self.effects[1] ** 2 / max(self.covariance[1, 1], 1e-12))

    @property
    def is_bounded(self) -> bool:
        return self.strength > self.estimate.critical_value**2

    def interval(self) -> Row:
        form = (
            np.outer(self.effects, self.effects) - self.estimate.critical_value**2 * self.covariance
        )
        reach = np.sqrt(max(form[0, 1] ** 2 - form[0, 0] * form[1, 1], 0))
        return {
            "ci_low": (form[0, 1] - reach) / form[1, 1],
            "ci_high": (form[0, 1] + reach) / form[1, 1],
            "p_value": self.of_offer(0).row()["p_value"],
        }


def both_terms(action: int, rows: Rows) -> tuple[Terms, Terms]:
    return ate_terms(rows), ate_terms(rows.of_outcome(action))


def _net_terms(action: int, ratio: float, rows: Rows) -> Terms:
    of_outcome, of_action = both_terms(action, rows)
    return replace(of_outcome, values=of_outcome.values - ratio * of_action.values)


def late(action: int, widening: float) -> Steps[Late | None]:
    """`action` is its place among the outcomes."""

    def sums(rows: Rows) -> tuple[Array, Array]:
        both = both_terms(action, rows)
        return both[0].weights.sum(axis=1), np.array([np.vecdot(t.weights, t.values) for t in both])

    totals, weighted = yield sums
    if not totals.all() or not (effects := (means := weighted / totals).sum(axis=1))[1]:
        return None

    def meat(rows: Rows) -> Array:
        both = both_terms(action, rows)
        parts = [t.influence(m[:, None], totals[:, None]) for t, m in zip(both, means, strict=True)]
        return both[0].rows.meat(np.sum(parts, axis=1))

    covariance, ratio = (yield meat), float(effects[0] / effects[1])
    net = yield from weighted_means.estimate(partial(_net_terms, action, ratio), widening)
    if net is None:
        return None
    # This carries over what that error allows for, such as few clusters.
    covariance = covariance * net.std_error**2 / ([1, -ratio] @ covariance @ [1, -ratio])
    found = replace(net, value=ratio, std_error=net.std_error / abs(effects[1]))
    return Late(effects, covariance, found)
