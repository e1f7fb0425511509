"""Controls who take the action later stay controls, so the effect is of acting now, not later.

Where it can be taken again, what counts is how many more later takings one arm has.
"""

from typing import NamedTuple

import numpy as np

from liftmart.arrays import Array
from liftmart.doubts import Doubt
from liftmart.findings import Row
from liftmart.inference.rows import Rows
from liftmart.passes.steps import Steps
from liftmart.passes.study import Timing

SOONER = Doubt(
    code="controls_acted_later",
    message="Comparable controls took the action before the horizon ended: {} more times for each"
    " 100 of them than takers did. So this is the effect of taking it sooner, which understates"
    " that of taking it at all.",
    remedy="Choose a shorter horizon, or hold some customers back for the whole of it.",
)
AGAIN = Doubt(
    code="takers_acted_again",
    message="Takers took the action again before the horizon ended: {} more times for each 100 of"
    " them than controls did. So this includes the effect of those, and a total counts it twice.",
    remedy='Choose a shorter horizon, or study the whole series with "occurrence": "first".',
)


class LaterTakers(NamedTuple):
    share: float  # of the controls, by the end of the longest horizon
    # A control's later takings less a taker's, by the days of the horizon that were left.
    by_days: Array

    def doubt(self, estimate: float, curve: list[Row]) -> Doubt:
        """The curve says how much each of those takings added."""
        horizon, days = len(self.by_days) - 1, np.arange(len(self.by_days))
        after = (row for row in curve if row["period"] >= 0)
        totals = [(row["last_day"] + 1, row["running_total"]) for row in after]
        ends, gains = np.array([(0, 0), *(totals or [(horizon, estimate)])]).T
        exposed, more = self.by_days @ days / horizon, self.by_days[1:].sum()
        shift = abs(self.by_days @ np.interp(days, ends, gains)) / max(1 - exposed, 0.01)
        doubt = SOONER if more > 0 else AGAIN
        message = doubt.message.format(round(100 * abs(more)))
        return doubt.model_copy(update={"message": message, "could_move_by": shift})


def later_takers(timing: Timing, horizon: int) -> Steps[LaterTakers]:
    end = horizon + (0 if timing.counts_from_action else timing.window_days)

    def sums(everyone: Rows) -> tuple[Array, Array, Array]:
        rows = everyone.kept
        day, is_control = rows.take(rows.block.day[rows.comparison]).astype(int), rows.took == 0
        who = np.flatnonzero(is_control & (day >= 0))
        counts, when = np.array([len(who), is_control.sum()]), day[who]
        if timing.takings is not None:
            takings = rows.flows(timing.takings)
            is_later = takings.day >= timing.window_days
            who, when = takings.row[is_later], takings.day[is_later].astype(int)
        arms, days_left = np.array([rows.odds_weight, rows.took]), np.clip(end - when, 0, horizon)
        by_days = [np.bincount(days_left, weight[who], horizon + 1) for weight in arms]
        return counts, np.array(by_days, float), arms.sum(axis=1)

    (acted, controls), by_days, weights = yield sums
    of_controls, of_takers = by_days / np.maximum(weights, 1e-300)[:, None]
    return LaterTakers(acted / max(controls, 1), of_controls - of_takers)
