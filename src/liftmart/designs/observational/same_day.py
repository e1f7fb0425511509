"""Where the outcome counts from the day of the action, a purchase earlier that day is no effect."""

import numpy as np

from liftmart.arrays import Array
from liftmart.doubts import Doubt
from liftmart.inference.rows import Rows
from liftmart.passes.steps import Steps
from liftmart.passes.study import Timing

SPEND = 0  # the first of every event study's measures
# Far more than any mailing brings about, which tells even where the logs have no time of day.
MORE_BUYING = 0.3


def bought_on_the_day(timing: Timing) -> Steps[list[Doubt]]:
    def sums(everyone: Rows) -> Array:
        rows, today = everyone.kept, []
        for measure in (SPEND, *rows.study.outcomes[rows.outcome].measures):
            flows = rows.flows(measure)
            today.append(np.bincount(flows.row, flows.value * (flows.day == 0), len(rows.took)))
        values = [np.ones_like(rows.took), today[0] > 0, today[1] - sum(today[2:])]
        return np.asarray(np.array([rows.took, rows.odds_weight]) @ np.array(values).T)

    takers, controls = yield sums
    (share, amount), usual = takers[1:] / takers[0], controls[1] / controls[0]
    excess = share - usual if share > usual + MORE_BUYING else timing.share_buying_first - usual
    if not (excess > 0 and share > 0):
        return []
    return [
        Doubt(
            code="bought_on_the_day",
            message=f"{share:.0%} of takers bought on the day of the action, against {usual:.0%} of"
            " comparable controls, and for many the purchase seems to have come first. It is then"
            " wrongly counted as the effect.",
            remedy="Leave outcome_starts out, so that the outcome starts afterwards.",
            could_move_by=abs(amount) * excess / share,
        )
    ]
