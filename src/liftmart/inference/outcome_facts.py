"""Plain facts about one outcome in one comparison, which its status draws on."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from liftmart.arrays import Array
from liftmart.inference.rows import Rows
from liftmart.passes.steps import Span, Steps


@dataclass(frozen=True)
class OddValue:
    """A value that may stand for missing, and the estimate's two readings."""

    value: float
    n_rows: int
    shift: float  # from counting it as real
    std_error: float  # roughly, without it


@dataclass(frozen=True)
class OutcomeFacts:
    is_constant: bool
    is_rate: bool
    variance: float
    explained: float  # the out-of-sample R squared among controls
    taker_mean: float  # among those kept
    odd_value: OddValue | None = None
    weights: dict[str, float] | None = None  # the spread of the weights, if they were tilted

    def baseline(self, att: float) -> float:
        """What the takers would have had anyway."""
        return (
            float(np.clip(self.taker_mean - att, 0, 1)) if self.is_rate else self.taker_mean - att
        )


def _variance(sums: Array) -> float:
    return float(sums[2] / sums[0] - (sums[1] / sums[0]) ** 2)


def outcome_facts(centre: float, odd: float | None) -> Steps[OutcomeFacts]:
    def describe(rows: Rows) -> dict[str, Any]:
        error = rows.y - rows.predicted("control_outcome")
        terms = np.array([np.ones_like(rows.y), rows.y, rows.y**2, error**2])
        seen = {
            "span": Span.of(rows.y),
            "is_rate": int(rows.outcome in rows.scale.rates),
            "all": terms.sum(axis=1),
            "controls": terms @ (1 - rows.took),
            "takers": terms @ (rows.taker_weight * rows.in_overlap),
        }
        if odd is not None:
            kept = rows.kept
            is_odd, weights = kept.y == odd - centre, np.array(kept.arm_weights)
            seen["others"] = terms @ (rows.y != odd - centre)
            seen["odd"] = np.array([weights @ is_odd, weights.sum(1), np.vecdot(weights, weights)])
        return seen

    seen = yield describe
    controls, spread, odd_value = seen["controls"], _variance(seen["controls"]), None
    if odd is not None and (others := seen["others"])[0]:
        at_odd, weight, squares = seen["odd"]
        shift = -np.diff(at_odd / weight)[0] * (odd - centre - others[1] / others[0])
        error = np.sqrt(max(_variance(others), 0) * (squares / weight**2).sum())
        odd_value = OddValue(odd, int(seen["all"][0] - others[0]), float(shift), float(error))
    return OutcomeFacts(
        is_constant=bool(seen["span"].high == seen["span"].low),
        is_rate=bool(seen["is_rate"]),
        variance=_variance(seen["all"]),
        explained=1 - controls[3] / controls[0] / spread if spread > 0 else 0.0,
        taker_mean=centre + seen["takers"][1] / max(seen["takers"][0], 1e-12),
        odd_value=odd_value,
    )
