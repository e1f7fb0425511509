"""Learners beyond the linear ones, trained on bounded samples, with their grids in parallel."""

import base64
import json
import pickle
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from liftmart.arrays import Array
from liftmart.errors import SpecError
from liftmart.learning import boosting
from liftmart.learning.linear import LinearFit
from liftmart.learning.models import (
    Refinement,
    SklearnModel,
    SparkMl,
    SparkModel,
    TargetFit,
    refined,
)
from liftmart.learning.profile import Profile
from liftmart.learning.targets import Target
from liftmart.passes.block import uniform
from liftmart.passes.samples import Sample, on_samples, sampling_rates
from liftmart.passes.steps import Passes
from liftmart.passes.study import Study
from liftmart.spec.learners import estimator_class, grid

MAX_CONTROLS = 100_000
MAX_TAKERS = 50_000
VALIDATION_SHARE = 0.2
SPARK_FITS_AT_ONCE = 4


class Job(NamedTuple):
    target: Target
    point: int  # in the grid of hyperparameters
    split: int


def training_rates(study: Study, profile: Profile) -> Array:
    return sampling_rates(study, profile.arm_sizes, MAX_CONTROLS, MAX_TAKERS)


def validates(sample: Sample, split: int) -> Array:
    """The rows on which boosting decides when to stop. Whole clusters, like the folds."""
    return uniform(sample.group, 100 + split) < VALIDATION_SHARE


def learning_rows(sample: Sample, target: Target) -> Array:
    rows = target.learns_from(sample.took.astype(np.int8))
    return rows & sample.proportional if target.stage == "pooled_outcome" else rows


@dataclass(frozen=True)
class Refiner:
    study: Study
    profile: Profile
    coefficients: dict[Target, Array]
    spark_ml: SparkMl | None = None

    def __call__(self, sample: Sample, job: Job) -> tuple[Refinement | None, float]:
        """The model of one split, and its mean held-out loss where a grid needs that."""
        target, split = job.target, job.split
        x = sample.x[: self.study.n_visible(target.comparison)]
        if hidden := self.profile.expansion.hidden:
            x = x.copy()
            x[hidden] = 0
        z = sample.expanded(self.profile.expansion.expand)
        index = self.coefficients[target][split] @ z
        values = target.values(sample.took, self.profile.outcomes.target(sample.y))
        shift = sample.log_odds_shift if target.is_propensity else 0.0
        rows = learning_rows(sample, target)
        train, test = rows & ~sample.held_out[split], rows & sample.held_out[split]
        weights = sample.given_weights(train)
        if target.family(self.study) == "auto":
            stops = validates(sample, split)[train]
            return boosting.refine(
                np.compress(train, x, axis=1),
                values[train],
                index[train],
                stops,
                target.classifies,
                shift,
                weights=weights,
            ), 0.0
        model: Refinement | None = None
        if len(x) and train.sum() > 1 and np.ptp(values[train]) > 0:
            model = self._named(job, x[:, train], z[:, train], values[train], shift, weights)
        if len(grid(target.learner(self.study).hyperparams)) == 1 or not test.any():
            return model, 0.0
        prediction = refined(model, x[:, test], z[:, test], index[test], self.spark_ml) + shift
        losses = boosting.row_losses(prediction, values[test], target.classifies)
        return model, np.average(losses, weights=sample.given_weights(test))

    def _named(
        self, job: Job, x: Array, z: Array, values: Array, shift: float, weights: Array | None
    ) -> Refinement:
        target, outcomes = job.target, self.profile.outcomes
        learner = target.learner(self.study)
        params = grid(learner.hyperparams)[job.point]
        if learner.algorithm == "lightgbm":
            return boosting.fit_lightgbm(params, x, values, target.classifies, shift, weights)
        offset, scale = shift, 1.0
        if not target.classifies:
            offset, scale = outcomes.centre[target.outcome], outcomes.scale[target.outcome]
            values = offset + scale * values.astype(float)
        columns = np.flatnonzero(self.profile.expansion.usable(len(x), logs=False))[1:]
        common: dict[str, Any] = {
            "columns": columns,
            "classifies": target.classifies,
            "offset": offset,
            "scale": scale,
        }
        if target.family(self.study) == "spark":
            if self.spark_ml is None:
                raise SpecError(f"{learner.algorithm} needs a Spark session.")
            folder = "-".join(map(str, (self.study.period, *target, job.point, job.split)))
            self.spark_ml.fit(learner.algorithm, params, z[columns].T, values, weights, folder)
            return SparkModel(folder=folder, **common)
        estimator = estimator_class(learner.algorithm)(**params)
        if estimator.get_params().get("random_state", 0) is None:
            estimator.set_params(random_state=self.study.keys.cross_fitting.seed)
        given = {} if weights is None else {"sample_weight": weights}
        fitted = pickle.dumps(estimator.fit(z[columns].T, values, **given))
        return SklearnModel(pickled=base64.b64encode(fitted).decode(), **common)


def on_driver[J, T](
    blocks: Passes,
    study: Study,
    rates: Array,
    jobs: dict[int, list[J]],
    work: Callable[[Sample, J], T],
) -> list[tuple[J, T]]:
    """Like `on_samples`, for jobs that call Spark themselves. One sample is held at a time."""
    done: list[tuple[J, T]] = []
    for comparison, todo in jobs.items():
        ((_, sample),) = on_samples(blocks, study, rates, {comparison: [0]}, lambda drawn, _: drawn)
        with ThreadPoolExecutor(SPARK_FITS_AT_ONCE) as pool:
            done += zip(todo, pool.map(work, [sample] * len(todo), todo), strict=True)
    return done


def refine_all(
    blocks: Passes,
    study: Study,
    profile: Profile,
    linear: dict[Target, LinearFit],
    spark_ml: SparkMl | None,
) -> list[TargetFit]:
    in_tasks: dict[int, list[Job]] = defaultdict(list)
    in_spark: dict[int, list[Job]] = defaultdict(list)
    for target in linear:
        family = target.family(study)
        # ci_dml's pooled model stays the paper's ridge unless the spec names another learner.
        if family != "linear" and (family, target.stage) != ("auto", "pooled_outcome"):
            points = range(len(grid(target.learner(study).hyperparams)))
            jobs = [
                Job(target, point, split) for point in points for split in range(study.n_splits)
            ]
            (in_spark if family == "spark" else in_tasks)[target.comparison] += jobs
    rates = training_rates(study, profile)
    coefficients = {target: fit.coefficients for target, fit in linear.items()}
    done = dict(on_samples(blocks, study, rates, in_tasks, Refiner(study, profile, coefficients)))
    done.update(
        on_driver(blocks, study, rates, in_spark, Refiner(study, profile, coefficients, spark_ml))
    )
    return [_best_of_grid(study, target, fit, done) for target, fit in linear.items()]


def _best_of_grid(
    study: Study,
    target: Target,
    linear: LinearFit,
    done: dict[Job, tuple[Refinement | None, float]],
) -> TargetFit:
    splits = range(study.n_splits)
    if Job(target, 0, 0) not in done:
        return TargetFit(target=target, linear=linear, refinements=[None for _ in splits])
    points = grid(target.learner(study).hyperparams)
    losses = [
        float(np.mean([done[Job(target, point, split)][1] for split in splits]))
        for point in range(len(points))
    ]
    best = int(np.argmin(losses))
    return TargetFit(
        target=target,
        linear=linear,
        refinements=[done[Job(target, best, split)][0] for split in splits],
        grid=list(zip(map(json.dumps, points), losses, strict=True)) if len(points) > 1 else [],
    )
