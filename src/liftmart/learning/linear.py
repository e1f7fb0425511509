"""Ridge and logistic regression for every action, outcome and fold, in shared passes.

Each model minimises  sum(loss) + rows * penalty / 2 * |b|^2  over standardised columns, where
the loss is half the squared error or the log loss. The fit is matrix-free: only a bounded
number of slow models ever hold anything the size of a Gram matrix.
"""

from collections.abc import Generator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from liftmart.arrays import Array, Stored, StoredArray
from liftmart.learning.linear_passes import LinearPass
from liftmart.learning.penalty_search import PenaltySearch, first_guess
from liftmart.learning.profile import Profile
from liftmart.learning.quasi_newton import Descent, Eigenbasis
from liftmart.learning.targets import Target
from liftmart.passes.steps import Progress, Steps
from liftmart.passes.study import Study
from liftmart.spec.learners import SPARK_LINEAR, grid

MAX_PASSES_PER_PENALTY = 60
BATCH_COEFFICIENTS = 8_000_000  # bounds the driver's memory, whatever the number of actions
INTERCEPT_PRIOR = 1e-3  # keeps a fold without takers finite
BIG_STUDY_ROWS = 100_000
ARM_OUTCOMES = ("control_outcome", "taker_outcome")
# A model that is still far off after this many passes gets a preconditioner of its own.
SLOW_PASSES = 6
OWN_HESSIAN_CELLS = 16_000_000


class LinearFit(Stored):
    coefficients: StoredArray  # (splits, width)
    penalty: float
    curve: list[tuple[float, float]]  # penalty, mean held-out loss
    losses: list[tuple[float, float]]  # by pass: mean training loss, mean held-out loss
    converged: bool


class Trial(NamedTuple):
    coefficients: Array  # (splits, width)
    is_slow: bool


def fit_linear(
    study: Study, profile: Profile, correlation: Array, targets: list[Target], progress: Progress
) -> Steps[dict[Target, LinearFit]]:
    bases: dict[bytes, Eigenbasis] = {}

    def basis_of(target: Target) -> Eigenbasis:
        logs = target.family(study) != "linear"
        usable = profile.expansion.usable(study.n_visible(target.comparison), logs)
        if logs and target.classifies:
            usable = profile.expansion.usable_for_odds(study.n_visible(target.comparison))
        if usable.tobytes() not in bases:
            bases[usable.tobytes()] = Eigenbasis.of(correlation, usable)
        return bases[usable.tobytes()]

    fits: dict[Target, LinearFit] = {}
    size = max(1, BATCH_COEFFICIENTS // (study.n_splits * profile.expansion.width))
    for first in range(0, len(targets), size):
        batch = targets[first : first + size]
        squares = any(_follows_mllib(study, target) for target in batch)
        sums = yield partial(LinearPass(study, profile, batch).moments, squares=squares)
        solvers = {
            target: _solve(
                study,
                target,
                basis_of(target),
                {name: values[i] for name, values in sums.items()},
                profile.outcomes.scale[target.outcome],
            )
            for i, target in enumerate(batch)
        }
        trials = {target: next(solver) for target, solver in solvers.items()}
        with_hessians: set[Target] = set()
        room = max(1, OWN_HESSIAN_CELLS // profile.expansion.width**2)
        while trials:
            progress(f"linear models: {len(fits)} of {len(targets)} done")
            asked = list(trials)
            slow = [target for target in asked if trials[target].is_slow]
            with_hessians &= set(asked)
            for target in slow:
                if len(with_hessians) < room:
                    with_hessians.add(target)
            found = yield partial(
                LinearPass(study, profile, asked).evaluate,
                coefficients=np.array([trials[t].coefficients for t in asked], np.float32),
                hessians=[asked.index(target) for target in slow if target in with_hessians],
            )
            hessians = found.pop("hessians")
            for i, target in enumerate(asked):
                answer = {name: values[i] for name, values in found.items()}
                try:
                    trials[target] = solvers[target].send(answer | {"hessian": hessians.get(i)})
                except StopIteration as finished:
                    fits[target] = finished.value
                    del trials[target]
    return fits


def _follows_mllib(study: Study, target: Target) -> bool:
    return target.family(study) == "linear" and target.learner(study).algorithm in SPARK_LINEAR


def _null_model(target: Target, basis: Eigenbasis, sums: dict[str, Array]) -> tuple[Array, Descent]:
    """The intercept-only model, whose loss and gradient follow from the moments."""
    rows, total = np.maximum(sums["z"][:, 0], 1), sums["tz"][:, 0]
    start = np.zeros_like(sums["z"])
    centre = sums["z"] / rows[:, None]
    if target.classifies:
        mean = np.clip(total, 0.25, rows - 0.25) / rows
        start[:, 0] = np.log(mean / (1 - mean))
        loss = -total * np.log(mean) - (rows - total) * np.log1p(-mean)
        curvature = rows * mean * (1 - mean)
        # The curvature of a rare action's likelihood sits with its takers.
        takers = sums["tz"] / np.maximum(total, 1)[:, None]
        controls = (sums["z"] - sums["tz"]) / np.maximum(rows - total, 1)[:, None]
        centre = (1 - mean[:, None]) * takers + mean[:, None] * controls
    else:
        start[:, 0] = mean = total / rows
        loss, curvature = (sums["tt"] - total * mean) / 2, rows
    gradient = mean[:, None] * sums["z"] - sums["tz"]
    return start, Descent(basis, centre, np.zeros_like(start), loss, gradient, curvature, [])


def _search(study: Study, target: Target, null: Descent, rows: Array) -> PenaltySearch:
    if target.family(study) == "linear":
        name, default = ("regParam", 0.0) if _follows_mllib(study, target) else ("penalty", None)
        given: set[Any] = {
            point.get(name, default) for point in grid(target.learner(study).hyperparams)
        }
        if None not in given:
            first, *rest = sorted(given, reverse=True)
            return PenaltySearch(first, rest)
    basis, information = null.basis, null.curvature.mean()
    dispersion = 1.0 if target.classifies else max(2 * null.loss.sum() / rows.sum(), 1e-12)
    scores = ((null.gradient[:, basis.columns] @ basis.vectors) ** 2).mean(axis=0)
    scores /= information * basis.values * dispersion
    return PenaltySearch(first_guess(scores, basis.values, information, rows.mean()))


def _solve(
    study: Study, target: Target, basis: Eigenbasis, sums: dict[str, Array], y_scale: float
) -> Generator[Trial, dict[str, Any], LinearFit]:
    """Yields coefficients to evaluate, for all of the target's splits, until the search ends."""
    start, descent = _null_model(target, basis, sums)
    rows = np.maximum(sums["z"][:, 0], 1)
    n_held = rows.sum() / 2
    search = _search(study, target, descent, rows)
    weights = np.ones_like(start)
    # Stop far inside the sampling noise, which is half a unit of log likelihood per column.
    is_big = study.n_rows > BIG_STUDY_ROWS or study.is_pooled
    tolerance = 0.02 + 0.004 * len(basis.columns) * is_big
    if _follows_mllib(study, target):
        weights, tolerance = _mllib_weights(target, sums, descent, y_scale), 1e-7
    held = np.full(len(start), np.nan)
    losses: list[tuple[float, float]] = []
    solutions: dict[float, tuple[Array, bool]] = {}
    more = True
    while more:
        ridge = rows[:, None] * search.penalty * weights
        ridge[:, 0] = INTERCEPT_PRIOR
        shorten, step, slope = (
            np.full(len(start), np.nan),
            np.zeros_like(start),
            np.zeros(len(start)),
        )
        for tried in range(1, MAX_PASSES_PER_PENALTY + 1):
            dispersion = (
                1.0 if target.classifies else max(2 * descent.loss.sum() / rows.sum(), 1e-9)
            )
            direction, steepness = descent.direction(ridge)
            converged = -steepness.mean() / 2 < tolerance * dispersion
            if converged and losses:
                break
            retry = ~np.isnan(shorten)
            step = np.where(retry[:, None], step * shorten[:, None], direction)
            slope = np.where(retry, slope * shorten, steepness)
            is_slow = tried % SLOW_PASSES == 0 and -steepness.mean() > 20 * tolerance * dispersion
            found = yield Trial(start + descent.offset + step, is_slow)
            shorten = descent.try_step(step, slope, ridge, found)
            if found["hessian"] is not None and np.isnan(shorten).any():
                descent.precondition_with(found["hessian"])
            held = np.where(np.isnan(shorten) | np.isnan(held), found["held"], held)
            losses.append((descent.loss.sum() / rows.sum(), held.sum() / n_held))
        penalty = search.penalty
        more = search.record(held.sum() / study.repeats, dispersion)
        solutions[penalty] = (start + descent.offset).astype(np.float32), bool(converged)
    # What a penalty shrinks away is confounding, so m0 gets less than predicts best.
    undersmooths = target.family(study) == "auto" and target.stage in ARM_OUTCOMES
    penalty = search.chosen(undersmooths)
    return LinearFit(
        coefficients=solutions[penalty][0],
        penalty=penalty,
        converged=solutions[penalty][1],
        curve=sorted((penalty, loss * study.repeats / n_held) for penalty, loss in search.curve),
        losses=losses,
    )


def _mllib_weights(target: Target, sums: dict[str, Array], null: Descent, y_scale: float) -> Array:
    """MLlib standardises by the training set, and divides a ridge penalty by the label's spread."""
    rows = np.maximum(sums["z"][:, :1], 2)
    variance = sums["zz"] / rows - (sums["z"] / rows) ** 2
    variance = np.where(variance > 1e-6, variance, 1.0)
    if target.classifies:
        return np.asarray(variance * rows / (rows - 1))
    return np.asarray(
        variance / (y_scale * np.sqrt(np.maximum(2 * null.loss[:, None] / rows, 1e-12)))
    )
