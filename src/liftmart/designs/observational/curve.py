"""The effect in each week or month before and after the action.

Each control gets a day on which they might have acted, so both arms are lined up on a day 0. A
period's effect is then an ATT with the headline's weights. Its outcome is regressed among the
controls on m0 and on what the weights balance, which takes out the customers' usual level.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from liftmart.arrays import Array
from liftmart.designs.observational.predictions import DAY_SALT
from liftmart.findings import Row
from liftmart.inference.adjustment import day_label
from liftmart.inference.bands import band_factor
from liftmart.inference.estimate import Estimate
from liftmart.inference.periods import Periods
from liftmart.inference.rows import Rows
from liftmart.passes.block import days_per_step, uniform
from liftmart.passes.steps import Steps
from liftmart.passes.study import WINDOW, Study, Timing

MAX_COVARIATES = 8
CONTROLS_PER_COVARIATE = 20
OWN_DAYS = 3


def _days_of_acting(timing: Timing, n_windows: int) -> Steps[Callable[[Rows], Array]]:
    """Where no daily model picks a control's day, it is drawn from those of the window's takers."""
    length = timing.window_days

    def own(rows: Rows) -> Array:
        return rows.take(rows.block.day[rows.comparison])

    def count(everyone: Rows) -> Array:
        rows = everyone.kept_takers
        return np.bincount(
            length * rows.code(WINDOW).astype(int) + own(rows), None, n_windows * length
        )

    counts = (yield count).reshape(n_windows, length) + 1e-9
    edges = (counts.cumsum(axis=1) / counts.sum(axis=1, keepdims=True)).clip(0, 1)
    edges = (edges + np.arange(n_windows)[:, None]).ravel()

    def days(rows: Rows) -> Array:
        if rows.adjustment.is_paced:
            drawn = rows.stored(day_label(rows.comparison)) * days_per_step(length)
        else:
            window = rows.code(WINDOW).astype(int)
            draws = window + uniform(rows.take(rows.block.key), DAY_SALT)
            drawn = np.searchsorted(edges, draws) - length * window
        return np.where(rows.took > 0, own(rows), np.clip(drawn, 0, length - 1))

    return days


@dataclass(frozen=True)
class _Moments:
    """Of v = (1, covariates, the periods' outcomes)."""

    takers: Array  # sum of v v'
    controls: Array  # the same, weighted
    meat: Array  # of the clusters' sums of (took v, odds v)

    def effects(self, combinations: Array) -> tuple[Array, Array]:
        """The effects on some sums of the periods, and their covariance."""
        known = len(self.takers) - combinations.shape[1]
        inner, size = self.controls[:known, :known], np.sqrt(np.diag(self.controls)[:known]) + 1e-30
        slopes = np.linalg.lstsq(
            inner / size / size[:, None], self.controls[:known, known:] / size[:, None], 1e-9
        )[0]
        residual = combinations @ np.hstack([-slopes.T / size, np.eye(combinations.shape[1])])
        n_takers, weight = self.takers[0, 0], self.controls[0, 0]
        means = [residual @ arm[0] / arm[0, 0] for arm in (self.takers, self.controls)]
        of_takers, of_controls = (
            residual - np.outer(m, np.eye(len(self.takers))[0]) for m in means
        )
        influence = np.hstack([of_takers / n_takers, -of_controls / weight])
        # In one week few takers buy much, and those who miss the tail would seem too sure.
        usual = np.vecdot(of_controls @ self.controls, of_controls) / weight
        own = np.vecdot(of_takers @ self.takers, of_takers) / n_takers
        floor = np.diag(np.maximum(usual - own, 0) / n_takers)
        return means[0] - means[1], influence @ self.meat @ influence.T + floor


def effect_curve(study: Study, comparison: int, outcome: int, att: Estimate) -> Steps[list[Row]]:
    timing, windows = study.comparisons[comparison].timing, study.windows
    assert timing and windows
    # The day of an action that a customer chose holds the purchase that came with it.
    periods = Periods.of(
        study.outcomes[outcome].horizon_days,
        windows.curve_period,
        0 if timing.of_newcomers else timing.history_days,
        int(not timing.counts_from_action),
    )
    days_of = yield from _days_of_acting(timing, len(windows.as_of))
    room = min(MAX_COVARIATES + len(timing.beside), att.n_control // CONTROLS_PER_COVARIATE)

    def moments(everyone: Rows) -> tuple[Array, Array, Array]:
        rows = everyone.kept
        known = rows.balanced if rows.adjustment.tilt else rows.predicted("control_outcome")[None]
        outcomes = periods.totals(
            rows, days_of(rows), -1 if timing.counts_from_action else OWN_DAYS
        )
        values = np.vstack([np.ones_like(rows.took), known[:room], outcomes])
        takers, controls = values[:, rows.took > 0], values * rows.odds_weight
        meat = rows.meat(np.vstack([values * rows.took, controls]))
        return takers @ takers.T, controls @ values.T, meat

    found, size, n_before = _Moments(*(yield moments)), len(periods.first_days), periods.n_before
    effects, covariance = found.effects(np.eye(size))
    totals, of_totals = found.effects(np.tri(size)[n_before:] * (np.arange(size) >= n_before))
    errors, total_errors = (
        att.widening * np.sqrt(np.diag(c).clip(0)) for c in (covariance, of_totals)
    )
    reach, band = att.critical_value, band_factor(covariance) * att.critical_value / ndtri(0.975)
    rows = [
        {
            "period": i - n_before,
            "period_unit": periods.unit,
            "first_day": periods.first_days[i],
            "last_day": periods.last_days[i],
            "is_balance_check": i < n_before,
            "estimate": effect,
            "std_error": error,
            "ci_low": effect - reach * error,
            "ci_high": effect + reach * error,
            "band_low": effect - band * error,
            "band_high": effect + band * error,
            "n_treated": att.n_treated,
            "status": "ok",
        }
        for i, (effect, error) in enumerate(zip(effects, errors, strict=True))
    ]
    for row, total, error in zip(rows[n_before:], totals, total_errors, strict=True):
        row["running_total"] = total
        row["running_total_ci_low"] = total - reach * error
        row["running_total_ci_high"] = total + reach * error
    return rows
