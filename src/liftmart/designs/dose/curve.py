"""The mean outcome if everyone got each dose.

The outcome is regressed on a spline in the dose, on the expected dose and outcome, and on their
products with the spline, since those who get more may also respond more. Rows are weighted so that
each dose goes to the same mix of customers. The curve is right if either the weights or the
regression is.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from liftmart.arrays import Array
from liftmart.designs.dose.regression import Columns, regress
from liftmart.designs.dose.residuals import Dosed
from liftmart.findings import Row
from liftmart.inference.bands import REFERENCE, band_factor, with_band
from liftmart.inference.sandwich import Sandwich
from liftmart.limits import MIN_DESCRIBED_CUSTOMERS
from liftmart.passes.block import uniform
from liftmart.passes.steps import Reservoir, Steps

SAMPLED_ROWS = 20_000
FEW_DOSES, MAX_BINS, MAX_STRATA = 8, 20, 10
ROWS_PER_BIN = 50
TAIL = 0.01
JUMP_SHARE = 0.1
THIN, WIDELY_GIVEN = 0.05, 0.8
MAX_WEIGHT = 10


@dataclass(frozen=True)
class Curve:
    rows: list[Row]
    checks: Row
    turns_at: float | None


@dataclass(frozen=True)
class _Bins:
    """Of the dose, and strata of the expected dose."""

    doses: Array  # a typical one for each bin
    edges: Array
    strata: Array

    @classmethod
    def of(cls, dose: Array, expected: Array) -> _Bins:
        values, counts = np.unique(dose, return_counts=True)
        common = counts >= max(MIN_DESCRIBED_CUSTOMERS, TAIL * len(dose))
        if common.sum() <= MAX_BINS and counts[common].sum() > 0.95 * len(dose):
            doses = values[common]
        else:
            size = int(np.clip(len(dose) // ROWS_PER_BIN, 2, MAX_BINS))
            doses = np.unique(np.quantile(dose, (np.arange(size) + 0.5) / size, method="lower"))
        low, high = (
            np.quantile(dose, TAIL, method="lower"),
            np.quantile(dose, 1 - TAIL, method="higher"),
        )
        ends = min(low, doses[0]), np.nextafter(max(high, doses[-1]), np.inf)
        edges = np.array([ends[0], *(doses[1:] + doses[:-1]) / 2, ends[1]])
        n_strata = int(np.clip(len(dose) // (MIN_DESCRIBED_CUSTOMERS * len(doses)), 1, MAX_STRATA))
        return cls(doses, edges, np.quantile(expected, np.arange(1, n_strata) / n_strata))

    def cell(self, dosed: Dosed) -> tuple[Array, Array]:
        """Each row's stratum and bin. The first and last bins are outside the edges."""
        stratum = np.searchsorted(self.strata, dosed.expected[0])
        return stratum, np.searchsorted(self.edges, dosed.seen[0], "right")

    def count(self, dosed: Dosed) -> tuple[Array, Array, Array]:
        shape, cell = (len(self.strata) + 1, len(self.doses) + 2), self.cell(dosed)
        place, weight = np.ravel_multi_index(cell, shape), dosed.rows.stands_for
        table = np.bincount(place, weight, np.prod(shape)).reshape(shape)
        return table, np.bincount(cell[1], minlength=shape[1]), dosed.expected @ weight


@dataclass(frozen=True)
class _Model:
    bins: _Bins
    weights: Array  # (strata, bins)
    knots: Array
    has_jump: bool  # at the lowest dose, which many have
    centre: Array  # of the expected dose and outcome

    @cached_property
    def _spline(self) -> Any:
        from scipy.interpolate import CubicSpline

        return CubicSpline(self.knots, np.eye(len(self.knots)), axis=1, bc_type="natural")

    def basis(self, dose: Array, derivative: int = 0) -> Array:
        """Straight beyond the knots."""
        inside = np.clip(dose, self.knots[0], self.knots[-1])
        basis = self._spline(inside, derivative)
        if not derivative:
            basis += (dose - inside) * self._spline(inside, 1)
        is_lowest = (dose <= self.bins.doses[0]) & (not derivative)
        return np.vstack([basis, *[is_lowest] * self.has_jump])

    def columns(self, dosed: Dosed) -> Columns:
        basis, expected = self.basis(dosed.seen[0]), dosed.expected - self.centre[:, None]
        hinges = np.maximum(dosed.expected[0] - self.bins.strata[::2, None], 0)
        x = np.vstack([basis, basis * expected[0], basis * expected[1], hinges, *dosed.controls])
        return Columns(x, dosed.seen[1], dosed.rows.weighted(self.weights[self.bins.cell(dosed)]))


def _supported(table: Array) -> tuple[Array, Array]:
    """The longest run of bins that nearly every stratum has some of, and the cells' weights."""
    strata = table.sum(axis=1) / table.sum()
    ratio = table / np.maximum(np.outer(strata, table.sum(axis=0)), 1e-300)
    is_given = (strata @ (ratio >= THIN) >= WIDELY_GIVEN - 0.01)[1:-1]
    runs = np.split(np.arange(len(is_given)), np.flatnonzero(np.diff(is_given)) + 1)
    longest = max((run for run in runs if is_given[run[0]]), key=len, default=np.zeros(0, int))
    is_used = np.isin(np.arange(table.shape[1]), longest + 1)
    return longest, is_used / np.maximum(ratio, 1 / MAX_WEIGHT)


def dose_curve(dose_centre: float, widening: float, n_controls: int) -> Steps[Curve | None]:
    def sample(dosed: Dosed) -> Reservoir:
        rank = uniform(dosed.rows.take(dosed.rows.block.key), 4)
        return Reservoir.of(SAMPLED_ROWS, rank, np.array([dosed.seen[0], dosed.expected[0]]))

    dose, expected = (yield sample).values
    bins = _Bins.of(dose, expected)
    table, counts, sums = yield bins.count
    run, weights = _supported(table)
    if len(run) < 2 or counts[run + 1].min() < MIN_DESCRIBED_CUSTOMERS:
        return None
    doses, counts, total = bins.doses[run], counts[run + 1], table.sum()
    n_knots = len(doses) if len(doses) <= FEW_DOSES else min(round(counts.sum() ** 0.2) + 1, 12)
    has_jump = n_knots < len(doses) and not run[0] and (dose == doses[0]).mean() > JUMP_SHARE
    places = np.linspace(has_jump, len(doses) - 1, n_knots).round().astype(int)
    model = _Model(bins, weights, np.unique(doses[places]), bool(has_jump), sums / total)
    basis = model.basis(doses)
    gains, width = (basis[:, 1:] - basis[:, :1]).T, len(basis)

    def of_the_mix(dosed: Dosed, coefficients: Array) -> Array:
        """The curve is averaged over customers who are themselves a sample."""
        slopes = gains @ coefficients[width : 3 * width].reshape(2, width).T
        return dosed.rows.weighted(slopes @ (dosed.expected - model.centre[:, None]) / total)

    wanted = np.pad(gains, [(0, 0), (0, 2 * width + len(bins.strata[::2]) + n_controls)])
    coefficients, found = yield from regress(model.columns, wanted, of_the_mix)
    points = [found.estimate(place) for place in range(len(gains))]
    if not all(points):
        return None
    factor, slopes = band_factor(found.covariance), coefficients[:width] @ model.basis(doses, 1)
    rows = [REFERENCE, *(with_band(one.widened(widening), factor) for one in points if one)]
    doses = np.array([float(f"{value:.10g}") for value in (doses + dose_centre).round(12)])
    shape = _Shape(doses, found, factor * widening)
    return Curve(
        [
            row | {"dose": at, "slope": slope, "n_customers": count, "status": "ok"}
            for row, at, slope, count in zip(rows, doses, slopes, counts, strict=True)
        ],
        {
            "lowest_dose": doses[0],
            "highest_dose": doses[-1],
            "share_within": table[:, run + 1].sum() / total,
            "levels_off_at": shape.levels_off_at(),
        },
        shape.turns_at(),
    )


@dataclass(frozen=True)
class _Shape:
    doses: Array
    found: Sandwich
    reach: float

    def _is_clear(self, mixes: Array) -> Array:
        """Whether each of these sums of the curve's points is clearly above zero."""
        mixes = mixes[:, 1:]
        errors = np.sqrt(np.vecdot(mixes @ self.found.covariance, mixes))
        return np.asarray(mixes @ self.found.values > self.reach * errors)

    def levels_off_at(self) -> float | None:
        """The first dose past which no other is clearly better, and the curve is flatter."""
        doses, unit = self.doses, np.eye(len(self.doses))
        for i in range(1, len(doses) - 1):
            before = unit[i] / (doses[i] - doses[0])
            after = (unit[-1] - unit[i]) / (doses[-1] - doses[i])
            bends = self._is_clear(np.array([before, before - after])).all()
            if bends and not self._is_clear(unit[i + 1 :] - unit[i]).any():
                return float(doses[i])
        return None

    def turns_at(self) -> float | None:
        """A peak or a trough that stands clear of both ends."""
        unit = np.eye(len(self.doses))
        for sign in (1, -1):
            i = 1 + (sign * self.found.values).argmax()
            if self._is_clear(sign * (unit[i] - unit[[0, -1]])).all():
                return float(self.doses[i])
        return None
