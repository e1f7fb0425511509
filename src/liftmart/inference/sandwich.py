"""The errors of several estimates at once, which hold with few clusters too.

A cluster with a share h of an estimate's weight pulls the fit towards itself, so its influence is
divided by sqrt(1 - h), as in Bell and McCaffrey's CR2. The degrees of freedom are Welch's, with
each side of a comparison counted as 1 / sum(h^2) clusters.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from liftmart.arrays import Array
from liftmart.inference.estimate import Estimate
from liftmart.inference.members import Members
from liftmart.passes.steps import Span

MIN_FREEDOM = 0.5


def spread(members: Members, influence: Array, shares: Array) -> dict[str, Any]:
    """One block's sums. The arrays are (sides, estimates, rows), with the takers' side first."""
    held = members.by_cluster(shares)
    parts = members.by_cluster(influence) / np.sqrt(1 - np.minimum(held, 0.99))
    whole = parts.sum(axis=0)
    return {
        "covariance": whole @ whole.T,
        "by_side": np.vecdot(parts, parts),
        "concentration": np.vecdot(held, held),
        "largest": Span.of(np.abs(whole)),
        "rows": np.count_nonzero(shares, axis=-1),
        "clusters": np.count_nonzero(held, axis=-1),
    }


@dataclass(frozen=True)
class Sandwich:
    values: Array
    seen: dict[str, Any]  # the sums of `spread`

    @property
    def covariance(self) -> Array:
        return np.asarray(self.seen["covariance"])

    def estimate(self, place: int) -> Estimate | None:
        """None if a side has just one cluster, or nothing varies."""
        variance, parts = self.covariance[place, place], self.seen["by_side"][:, place]
        freedom = 1 / np.maximum(self.seen["concentration"][:, place], 1e-300) - 1
        rows, clusters = self.seen["rows"][:, place], self.seen["clusters"][:, place]
        if clusters.min() < 2 or not variance > 0:
            return None
        shares = parts / parts.sum()
        return Estimate(
            value=float(self.values[place]),
            std_error=float(np.sqrt(variance)),
            n_treated=int(rows[0]),
            n_control=int(rows[1:].sum()),
            degrees_of_freedom=float(1 / (shares**2 / np.maximum(freedom, MIN_FREEDOM)).sum()),
            largest_share=float(self.seen["largest"].high[place] ** 2 / variance),
            fewest_units=int(clusters.min()),
        )
