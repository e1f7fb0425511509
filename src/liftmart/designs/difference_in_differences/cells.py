"""Callaway and Sant'Anna's effect for each cohort and period, and their averages.

A cell compares the takers' change since just before they began with the controls' change over the
same time. The controls are weighted by their odds o of being in the cohort, and with b the slopes
of their change on the covariates u, weighted in the same way, the doubly robust effect is

    mean(change - u'b | takers) - weighted mean(change - u'b | controls; o)

An average weights each cell by its takers. Its error allows for b, and for the cohorts' sizes.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csc_array

from liftmart.arrays import Array
from liftmart.inference.estimate import Estimate
from liftmart.inference.members import Members
from liftmart.inference.sandwich import Sandwich, spread
from liftmart.passes.steps import Steps

MIN_CONTROLS = 2
CONTROLS_PER_COVARIATE = 10
COLLINEAR = 1e-4


class Side(NamedTuple):
    rows: Array  # places among the units
    weight: Array  # (periods, rows), 0 where a unit is not in the cell
    change: Array


class Units(Members):
    """One block's units, as the cells see them."""

    @cached_property
    def covariates(self) -> Array:
        """(columns, units): a constant, then the others, the most useful first."""
        raise NotImplementedError

    def cohorts(self) -> Iterator[tuple[Side, Side]]:
        """The takers and the controls of each."""
        raise NotImplementedError


class Grid(NamedTuple):
    """Arrays of (cohorts, periods) that say which averages a cell is in."""

    since: Array  # periods since the start
    in_headline: Array
    on_curve: Array


@dataclass(frozen=True)
class Effects:
    overall: Estimate | None
    by_cohort: list[Estimate | None]
    by_period: dict[int, Estimate]
    covariance: Array  # of those by period
    used: Array  # (cohorts, periods) the takers' weight in the headline
    unused: Array  # that which had no controls
    odds_per_taker: float
    stretch: float  # how far the takers lie from the controls, in standard deviations


def _moments(units: Units) -> dict[str, Array]:
    """Arrays are (cohorts, periods, ...)."""
    u = np.ascontiguousarray(units.covariates.T)
    first, second = np.triu_indices(u.shape[1])
    pairs = u.astype(np.float32)[:, first] * u.astype(np.float32)[:, second]
    cells = [
        {
            "takers": takers.weight @ u[takers.rows],
            "taker_change": np.vecdot(takers.weight, takers.change),
            "controls": controls.weight @ (own := u[controls.rows]),
            "cross": (controls.weight * controls.change) @ own,
            "pairs": (controls.weight.astype(np.float32) @ pairs[controls.rows]).astype(float),
            "squares": np.vecdot(controls.weight, controls.weight),
            "count": np.count_nonzero(controls.weight, axis=1),
        }
        for takers, controls in units.cohorts()
    ]
    return {name: np.array([cell[name] for cell in cells]) for name in cells[0]}


def _independent(scatter: Array, squares: Array, room: Array) -> Array:
    """In each cell, the first few covariates that those before them don't determine."""
    left, chosen = scatter.copy(), np.zeros(squares.shape, bool)
    for j in range(1, scatter.shape[-1]):
        pivot = left[..., j, j]
        chosen[..., j] = (pivot > COLLINEAR * squares[..., j] + 1e-12) & (chosen.sum(-1) < room)
        factor = left[..., j] / np.where(chosen[..., j], pivot, np.inf)[..., None]
        left -= factor[..., None] * left[..., None, j, :]
    return chosen


@dataclass(frozen=True)
class _Cells:
    size: Array  # the takers' weight
    odds: Array  # the controls'
    is_usable: Array
    effect: Array
    slopes: Array  # with the constant first
    tilts: Array  # a control's weight, once u is balanced, is its odds times tilts'u
    stretch: Array

    @classmethod
    def of(cls, seen: dict[str, Array]) -> _Cells:
        size, odds, width = (
            seen["takers"][..., 0],
            seen["controls"][..., 0],
            seen["takers"].shape[-1],
        )
        of_takers, of_controls = (np.where(w > 0, w, np.inf)[..., None] for w in (size, odds))
        mean, cross = seen["controls"] / of_controls, seen["cross"] / of_controls
        second, (i, j) = np.zeros((*size.shape, width, width)), np.triu_indices(width)
        second[..., i, j] = second[..., j, i] = seen["pairs"] / of_controls
        scatter = second - mean[..., None] * mean[..., None, :]
        effective = np.minimum(odds**2 / np.maximum(seen["squares"], 1e-300) * 3, seen["count"])
        room = effective // CONTROLS_PER_COVARIATE
        chosen = _independent(scatter, np.diagonal(second, axis1=-2, axis2=-1), room)
        gap = seen["takers"] / of_takers - mean
        wanted = np.stack([cross - mean * cross[..., :1], gap], axis=-1) * chosen[..., None]
        system = np.where(chosen[..., None] & chosen[..., None, :], scatter, np.eye(width))
        slopes, tilts = np.moveaxis(np.linalg.solve(system, wanted), -1, 0)
        effect = seen["taker_change"] / of_takers[..., 0] - cross[..., 0] - np.vecdot(gap, slopes)
        stretch = np.sqrt(np.maximum(np.vecdot(gap, tilts), 0))
        slopes[..., 0] = cross[..., 0] - np.vecdot(mean, slopes)
        tilts[..., 0] = 1 - np.vecdot(mean, tilts)
        # The slopes leave the residuals too small.
        tilts /= np.sqrt(1 - chosen.sum(-1) / np.maximum(effective, 1))[..., None]
        is_usable = (size > 0) & (seen["count"] >= MIN_CONTROLS)
        return cls(size, odds, is_usable, effect, slopes, tilts, stretch)


def effects(grid: Grid) -> Steps[Effects]:
    cells = _Cells.of((yield _moments))
    counted, on_curve = grid.in_headline & cells.is_usable, grid.on_curve & cells.is_usable
    n_cohorts, periods = len(counted), np.unique(grid.since[on_curve])
    cell: Array = np.arange(counted.size).reshape(counted.shape)
    cohort = cell // counted.shape[1]
    on_period = 1 + n_cohorts + np.searchsorted(periods, grid.since[on_curve])
    places = (
        np.concatenate([0 * cohort[counted], 1 + cohort[counted], on_period]),
        np.concatenate([cell[counted], cell[counted], cell[on_curve]]),
    )
    shape = 1 + n_cohorts + len(periods), counted.size
    within = csc_array((np.ones(len(places[0])), places), shape)  # averages by cells
    totals = np.maximum(within @ cells.size.ravel(), 1e-300)
    values = within @ (cells.size * cells.effect).ravel() / totals
    parts = [within[:, own[0] : own[-1] + 1].tocsr() for own in cell]
    touched = [np.flatnonzero(np.diff(part.indptr)) for part in parts]
    parts = [part[rows] for part, rows in zip(parts, touched, strict=True)]
    per_odds = cells.size / np.where(cells.odds > 0, cells.odds, np.inf)

    def influences(units: Units) -> dict[str, Any]:
        u = units.covariates
        influence, shares = np.zeros((2, 2, u.shape[1], len(values)))
        for g, (takers, controls) in enumerate(units.cohorts()):
            weights = takers.weight, controls.weight * per_odds[g][:, None]
            of_controls = u[:, controls.rows]
            terms = (
                takers.change - cells.slopes[g] @ u[:, takers.rows],
                (cells.slopes[g] @ of_controls - controls.change) * (cells.tilts[g] @ of_controls),
            )
            for side, rows in enumerate((takers.rows, controls.rows)):
                place = np.ix_(rows, touched[g])
                shares[side][place] += (parts[g] @ weights[side]).T
                influence[side][place] += (parts[g] @ (weights[side] * terms[side])).T
        influence[0] -= values * shares[0]
        return spread(units, (influence / totals).mT, (shares / totals).mT)

    found = Sandwich(values, (yield influences))
    overall, *others = map(found.estimate, range(len(values)))
    shown = [i for i, one in enumerate(others[n_cohorts:]) if one]
    kept, used = 1 + n_cohorts + np.array(shown, int), cells.size * counted
    return Effects(
        overall=overall,
        by_cohort=others[:n_cohorts],
        by_period={int(e): one for e, one in zip(periods, others[n_cohorts:], strict=True) if one},
        covariance=found.covariance[np.ix_(kept, kept)],
        used=used,
        unused=cells.size * grid.in_headline - used,
        odds_per_taker=float((np.minimum(cells.odds, cells.size) * counted).sum() / totals[0]),
        stretch=float((cells.stretch * used).sum() / totals[0]),
    )
