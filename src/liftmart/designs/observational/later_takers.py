"""Controls who take the action later stay controls, so the effect is of acting now, not later."""

from typing import NamedTuple

import numpy as np

from liftmart.arrays import Array
from liftmart.doubts import Doubt
from liftmart.findings import Row
from liftmart.inference.rows import Rows
from liftmart.passes.steps import Steps
from liftmart.passes.study import Timing


class LaterTakers(NamedTuple):
    share: float  # of the controls, by the end of the longest horizon
    # The share of the controls' weight that had the action for each number of the horizon's days.
    by_days: Array

    def doubt(self, estimate: float, curve: list[Row]) -> Doubt:
        """What those controls gained is missing from the estimate. The curve says how much."""
        horizon, days = len(self.by_days) - 1, np.arange(len(self.by_days))
        totals = [
            (row["last_day"] + 1, row["running_total"]) for row in curve if row["period"] >= 0
        ]
        ends, gains = np.array([(0, 0), *(totals or [(horizon, estimate)])]).T
        exposed = self.by_days @ days / horizon
        return Doubt(
            code="controls_acted_later",
            message=f"{self.by_days[1:].sum():.0%} of the comparable controls took the action too,"
            " before the horizon ended. So this is the effect of taking it sooner, which"
            " understates that of taking it at all.",
            remedy="Choose a shorter horizon, or hold some customers back for the whole of it.",
            could_move_by=abs(self.by_days @ np.interp(days, ends, gains)) / max(1 - exposed, 0.01),
        )


def later_takers(timing: Timing, horizon: int) -> Steps[LaterTakers]:
    end = horizon + (0 if timing.counts_from_action else timing.window_days)

    def sums(everyone: Rows) -> tuple[Array, Array]:
        rows = everyone.kept
        day, is_control = rows.take(rows.block.day[rows.comparison]).astype(int), rows.took == 0
        days_left = np.where(day >= 0, np.clip(end - day, 0, horizon), 0)
        counts = np.array([(is_control & (day >= 0)).sum(), is_control.sum()])
        return counts, np.bincount(days_left, rows.odds_weight, horizon + 1)

    (acted, controls), weights = yield sums
    return LaterTakers(acted / max(controls, 1), weights / max(weights.sum(), 1e-300))
