"""Compares takers with controls who were as active up to the day of acting.

Many actions follow an order, so takers are for that reason alone still shopping. What they buy
after acting may be the effect, so it must not be adjusted for. A daily hazard separates the two:

    h(t) = season(t) * [exp(a . u(t)) + exp(b . u(t)) * sum over k of lag(k) * ordered(t - k)]

The first part acts at any time and the second after an order; u(t) is what is known by day t. With
S(t) = exp(-sum of h through t), a control's weight is 1 / S(end) - 1. The outcome model m0 gains
what the days so far reveal, in the form that keeps the estimate doubly robust (Robins and
Rotnitzky's augmentation for censoring).
"""

from dataclasses import replace

import numpy as np

from liftmart.arrays import Array, Stored, StoredArray
from liftmart.designs.observational.window_days import Basket, Days, running
from liftmart.passes.block import LEAD_DAYS

MAX_ODDS = 99.0
CHUNK_ROWS = 1024


class Pace(Stored):
    season: StoredArray  # (days,)
    centre: StoredArray  # (covariates,)
    scale: StoredArray
    slopes: StoredArray  # (2, covariates): at any time, after an order
    rates: StoredArray  # (1 + lags,): at any time, then by days since an order
    basket: Basket = Basket()
    # By outcome: its slopes on the window's orders, lines and spend, then on 1 and `before`.
    reveals: dict[int, StoredArray] = {}

    def hazard(self, days: Days) -> Array:
        """Most days need one for an event, and only the days with an order for a purchase."""
        if not days.is_purchase:
            return self._daily_hazard(days) * days.waits
        day, row = np.nonzero(days.waits)
        u = (days.known(day, row) - self.centre[:, None]) / self.scale[:, None]
        parts = hazard_parts(self.slopes, self.rates, u, days.lags(day, row))
        hazard = np.zeros(days.waits.shape, np.float32)
        hazard[day, row] = self.season[day] * parts.sum(axis=0)
        return hazard

    def _daily_hazard(self, days: Days) -> Array:
        """The same for every day at once, as matrix products."""
        slopes, (n_days, _) = (self.slopes / self.scale).astype(np.float32), days.waits.shape
        of_before, of_path, of_day = np.split(slopes, [len(days.before), -1], axis=1)
        index = np.tensordot(of_path, days.path(...), 1)
        index += (of_before @ days.before - (slopes @ self.centre)[:, None])[:, None]
        index += (of_day * np.log1p(np.arange(n_days, dtype=np.float32)))[..., None]
        by_lag = sum(
            rate * np.eye(n_days, len(days.ordered), LEAD_DAYS - k)
            for k, rate in enumerate(self.rates[1:])
        )
        parts = np.exp(np.clip(index, -20, 20, out=index), out=index)
        parts[0] *= np.float32(self.rates[0])
        parts[1] *= np.asarray(by_lag, np.float32) @ days.ordered
        return np.asarray(self.season[:, None] * (parts[0] + parts[1]))

    def apply(self, days: Days, draws: Array) -> tuple[Array, Array, dict[int, Array]]:
        """Each control's odds, a day on which they might have acted, and each outcome's gain in m0.

        `draws` are from [0, 1), and pick the days.
        """
        days = replace(days, basket=self.basket)
        starts = range(0, max(days.acted.shape[1], 1), CHUNK_ROWS)
        chunks = (slice(start, start + CHUNK_ROWS) for start in starts)
        parts = [self._summaries(days.part(rows), draws[rows]) for rows in chunks]
        odds, day, elapsed, *so_far = np.concatenate(parts, axis=1)
        usual = np.vstack([np.ones_like(odds), days.before])
        return (
            odds,
            day.astype(np.int16),
            {
                outcome: (slopes[:3] @ so_far - elapsed * (slopes[3:] @ usual)).astype(np.float32)
                for outcome, slopes in self.reveals.items()
            },
        )

    def _summaries(self, days: Days, draws: Array) -> Array:
        inverse = np.exp(np.minimum(running(self.hazard(days)), np.float32(np.log1p(MAX_ODDS))))
        gains, odds = np.diff(inverse, axis=0, prepend=np.float32(1)), inverse[-1] - 1
        mix = gains * np.where(days.acted[0] >= 0, -1, 1 / np.maximum(odds, 1e-30))
        mix += days.acts * inverse
        elapsed = np.arange(1, len(mix) + 1, dtype=np.float32) / len(mix)
        so_far = [
            np.einsum("tn,tn->n", earlier + today, mix)
            for earlier, today in zip(days.earlier, days.today, strict=True)
        ]
        survives = 1 / (1 - draws * (1 - 1 / inverse[-1]))
        day = (inverse[:-1] <= survives.astype(np.float32)).sum(axis=0)
        return np.vstack([odds, day, elapsed @ mix, *so_far], dtype=np.float32)


def hazard_parts(slopes: Array, rates: Array, u: Array, lags: Array) -> Array:
    """(2, cells) the two parts of the hazard, without the season."""
    parts = np.exp(np.clip(slopes.astype(np.float32) @ u, -20, 20))
    parts[0] *= rates[0]
    parts[1] *= rates[1:].astype(np.float32) @ lags
    return np.asarray(parts)
