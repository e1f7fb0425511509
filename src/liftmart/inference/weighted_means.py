"""Estimates that are sums of weighted means, with their standard errors.

A weighted mean's influence function is w (v - mean) / sum(w); the variance is the sum of the
squared influences of the independent units.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from liftmart.arrays import Array
from liftmart.inference.estimate import Estimate
from liftmart.inference.members import Members
from liftmart.inference.rows import Rows
from liftmart.passes.steps import Span, Steps

FEW_TAKERS = 30
TAKERS_PER_SQUARED_SKEW = 5


@dataclass(frozen=True)
class Terms:
    """The estimate is the sum of the rows' weighted means. The first two are those of the arms."""

    rows: Members
    arms: Array  # (2, rows): 1 for the rows of each, the takers first
    weights: Array  # (terms, rows)
    values: Array
    by_chances: bool = False  # a few rows with small known chances may carry much of an arm

    def influence(self, means: Array, totals: Array) -> Array:
        return np.asarray(self.weights * (self.values - means) / totals)


def att_terms(everyone: Rows) -> Terms:
    """The ATT's terms, whatever the spec's estimand: customer effects are for takers."""
    rows = everyone.kept
    return Terms(
        rows,
        rows.arms,
        np.array([rows.taker_weight, rows.odds_weight]),
        np.array([rows.residual, -rows.residual]),
    )


def ate_terms(everyone: Rows) -> Terms:
    rows = everyone.kept
    with_action = rows.predicted("taker_outcome")
    gap = with_action - rows.predicted("control_outcome")
    weights = np.array([*rows.arm_weights, rows.stands_for])
    return Terms(rows, rows.arms, weights, np.array([rows.y - with_action, -rows.residual, gap]))


def naive_terms(rows: Rows) -> Terms:
    return Terms(rows, rows.arms, rows.weighted(rows.arms), np.array([rows.y, -rows.y]))


@dataclass(frozen=True)
class _Grouping:
    """Splits sums by the level of a segment, or leaves them whole."""

    segment: int | None
    size: int

    def levels(self, rows: Members) -> Array:
        return (
            np.zeros(1, int)
            if self.segment is None
            else rows.take(rows.block.segment[self.segment])
        )

    def sums(self, rows: Members, values: Array) -> Array:
        """(k, levels) from (k, rows)."""
        if self.segment is None:
            return np.asarray(values.sum(axis=1, keepdims=True))
        return np.array([np.bincount(self.levels(rows), row, self.size) for row in values])

    def unit_sums(self, rows: Members, values: Array) -> Array:
        """(levels, independent units) from (rows,)."""
        if self.segment is None:
            return rows.by_cluster(values[None])
        return rows.by_cluster(values * (self.levels(rows) == np.arange(self.size)[:, None]))


def estimate(terms_of: Callable[[Any], Terms], widening: float = 1.0) -> Steps[Estimate | None]:
    (whole,) = yield from by_level(terms_of, None, 1, widening)
    return whole


def by_level(
    terms_of: Callable[[Any], Terms], segment: int | None, n_levels: int, widening: float
) -> Steps[list[Estimate | None]]:
    """An estimate for each level of the segment; None where an arm has fewer than two units."""
    grouping = _Grouping(segment, n_levels)

    def first_moments(everyone: Any) -> tuple[Array, ...]:
        terms = terms_of(everyone)
        rows, arms = terms.rows, terms.arms
        counts = grouping.sums(rows, arms)
        units = counts
        if rows.cluster_starts is not None:
            units = np.array([(grouping.unit_sums(rows, arm) > 0).sum(axis=1) for arm in arms])
        return (
            counts,
            units,
            grouping.sums(rows, terms.weights),
            grouping.sums(rows, terms.weights * terms.values),
        )

    counts, units, totals, weighted = yield first_moments
    totals = np.where(totals > 0, totals, np.inf)
    means = weighted / totals

    def spread(everyone: Any) -> dict[str, Array | Span]:
        terms = terms_of(everyone)
        rows, levels = terms.rows, grouping.levels(terms.rows)
        deviation = terms.values - means[:, levels]
        influence = terms.weights * deviation / totals[:, levels]
        second = influence[:2] * deviation[:2]
        squares = grouping.unit_sums(rows, influence.sum(axis=0)) ** 2
        return {
            "variance": squares.sum(axis=1),
            "fourth": np.vecdot(squares, squares),
            "largest": Span.of(squares),
            "arm_variance": grouping.sums(rows, second),
            "arm_third": grouping.sums(rows, second * deviation[:2]),
            "arm_part": grouping.sums(rows, influence[:2] ** 2),
        } | (
            {"concentration": grouping.sums(rows, (terms.weights / totals[:, levels])[:2] ** 2)}
            if terms.by_chances
            else {}
        )

    seen = yield spread
    return [
        _finish(
            means[:, level].sum(),
            counts[:, level],
            units[:, level],
            {name: (s.high if isinstance(s, Span) else s)[..., level] for name, s in seen.items()},
            widening,
        )
        for level in range(n_levels)
    ]


def _finish(
    value: float, counts: Array, units: Array, seen: dict[str, Array], widening: float
) -> Estimate | None:
    if units.min() < 2 or not seen["variance"] > 0:
        return None
    variance = float(seen["variance"])
    if units.sum() < counts.sum():
        variance *= units.min() / (units.min() - 1)
    # A few takers of a skewed outcome usually miss its tail, and so understate their variance.
    skew = seen["arm_third"] / np.maximum(seen["arm_variance"], 1e-150) ** 1.5
    floored = bool(counts[0] < max(FEW_TAKERS, TAKERS_PER_SQUARED_SKEW * (skew**2).max()))
    if floored:
        variance += max(0.0, seen["arm_variance"][1] / counts[0] - seen["arm_part"][0])
    elif "concentration" in seen:
        # So do the few rows that stand for many: the arm is only as large as Kish's size.
        size = 1 / seen["concentration"]
        is_thin = size < np.minimum(counts / 2, FEW_TAKERS * (1 + (skew**2).max()))
        variance += is_thin @ np.maximum(seen["arm_variance"][::-1] / size - seen["arm_part"], 0)
    # Satterthwaite: a variance that rests on few units is itself uncertain.
    freedom = min(2 * seen["variance"] ** 2 / seen["fourth"], units.min() - 1)
    return Estimate(
        value=float(value),
        std_error=widening * float(np.sqrt(variance)),
        n_treated=int(counts[0]),
        n_control=int(counts[1]),
        degrees_of_freedom=float(freedom),
        variance_floored=floored,
        largest_share=float(seen["largest"] / seen["variance"]),
        widening=widening,
        fewest_units=int(units.min()),
    )
