"""Each arm's mean, and differences between arms, less the variance that the features explain.

With m_a(X) the out-of-fold prediction for arm a, and w one over the chance of a row's own arm:

    mean_a = weighted mean(Y - b m_a | arm a; w) + mean(b m_a | everyone)

This is AIPW with known chances. b is the slope of Y on m_a in the arm, as in CUPED, so a model that
predicts nothing leaves the plain mean. A ratio is one such mean over another, and its error is
that of the linear form (Y - ratio * Z) / mean(Z): the delta method.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np

from liftmart.arrays import Array
from liftmart.designs.experiment.trials import PROBABILITY, Participants
from liftmart.inference.estimate import Estimate
from liftmart.inference.weighted_means import Terms, by_level
from liftmart.learning.profile import OutcomeScale
from liftmart.passes.steps import Steps
from liftmart.passes.study import Segment

Adjusting = Literal["features", "chances", "nothing"]
Metric = tuple[int, ...]  # an outcome, or a ratio's two

MAX_SLOPE = 1.5
MIN_UNITS_TO_ADJUST = 20
CLEAR_OF_ZERO = 3  # standard errors, for a ratio's denominator


@dataclass(frozen=True)
class ArmModel:
    """One arm's mean of one metric."""

    arm: int
    metric: Metric
    labels: list[str]  # of its predictions, by outcome of the metric
    scale: OutcomeScale
    slopes: Array
    # By segment, None for everyone, and way of adjusting: (outcomes, levels).
    means: dict[tuple[int | None, Adjusting], Array]
    size: int = 0
    units: int = 0
    is_defined: bool = True  # a ratio's denominator is clearly above zero

    def mean(self, adjusting: Adjusting = "features") -> float:
        parts = self.means[None, adjusting][:, 0]
        return float(parts[0] / parts[1] if len(parts) > 1 else parts[0])

    def columns(self, people: Participants) -> tuple[Array, Array]:
        """(outcomes, rows) what was seen and what was predicted, in the outcomes' units."""
        outcomes, block = list(self.metric), people.block
        predicted = np.array([people.take(block.arrays[label]) for label in self.labels], float)
        centre, scale = self.scale.centre[outcomes, None], self.scale.scale[outcomes, None]
        return people.take(block.y[outcomes]), centre + scale * predicted

    def weight(self, people: Participants, adjusting: Adjusting) -> Array:
        return people.within(self.arm) * (
            people.stands_for if adjusting == "nothing" else people.weight
        )

    def split(self, people: Participants, adjusting: Adjusting, segment: int | None) -> Array:
        """(2, rows): the part to average over the arm, and the part to average over everyone."""
        y, predicted = self.columns(people)
        explained = predicted * self.slopes[:, None] * (adjusting == "features")
        parts = np.array([y - explained, explained])
        if len(self.metric) == 1:
            return parts[:, 0]
        numerator, denominator = self.means[segment, adjusting][:, _levels(people, segment)]
        denominator = np.where(denominator > 0, denominator, np.inf)
        ratio = numerator / denominator
        linear = (parts[:, 0] - ratio * parts[:, 1]) / denominator
        linear[0] += ratio
        return np.asarray(linear)


def _levels(people: Participants, segment: int | None) -> Array:
    if segment is None:
        return np.zeros(len(people.arm), int)
    return people.take(people.block.segment[segment])


def fit_arm(start: ArmModel, segments: list[Segment]) -> Steps[ArmModel]:
    n_levels: dict[int | None, int] = {
        None: 1,
        **{j: len(s.levels) for j, s in enumerate(segments)},
    }
    centre = start.scale.centre[list(start.metric), None]

    def sums(people: Participants) -> tuple[dict[int | None, Array], Array, Array]:
        y, m = (values - centre for values in start.columns(people))
        inside, weight = start.weight(people, "nothing"), start.weight(people, "chances")
        one = np.ones_like(y)
        columns = np.array(
            [
                inside * one,
                inside * y,
                weight * one,
                weight * y,
                weight * m,
                *map(people.weighted, (one, m)),
            ]
        )
        by_segment = {
            segment: np.apply_along_axis(
                partial(np.bincount, _levels(people, segment), minlength=size), -1, columns
            )
            for segment, size in n_levels.items()
        }
        squares = np.array([y * y, y * m, m * m]) @ weight
        counts = [(inside > 0).sum(), (people.by_cluster(inside) > 0).sum()]
        return by_segment, squares, np.array(counts)

    by_segment, (yy, ym, mm), (size, units) = yield sums
    total, y, m = by_segment[None][2:5, :, 0]
    spread = mm - m * m / total
    is_usable = (spread > 1e-9 * np.maximum(yy, mm)) & (units >= MIN_UNITS_TO_ADJUST)
    slopes = np.clip((ym - y * m / total) / np.where(is_usable, spread, np.inf), 0, MAX_SLOPE)
    means: dict[tuple[int | None, Adjusting], Array] = {}
    for segment, found in by_segment.items():
        plain, weighted, of_arm, of_all = found[[1, 3, 4, 6]] / np.maximum(
            found[[0, 2, 2, 5]], 1e-300
        )
        means[segment, "nothing"], means[segment, "chances"] = centre + plain, centre + weighted
        means[segment, "features"] = centre + weighted - slopes[:, None] * (of_arm - of_all)
    error = np.sqrt(max(yy[-1] / total[-1] - (y[-1] / total[-1]) ** 2, 0) / size)
    is_defined = len(start.metric) == 1 or means[None, "features"][1, 0] > CLEAR_OF_ZERO * error
    return replace(
        start,
        slopes=slopes,
        means=means,
        size=int(size),
        units=int(units),
        is_defined=bool(is_defined),
    )


@dataclass(frozen=True)
class Contrast:
    """One arm's mean less a multiple of another's. An arm against none of itself is its mean."""

    first: ArmModel
    second: ArmModel
    adjusting: Adjusting = "features"
    multiple: float = 1.0

    @property
    def _is_turned(self) -> bool:
        """The smaller arm goes first, since it is the one whose variance may need a floor."""
        return self.second.size < self.first.size

    def terms(self, people: Participants, segment: int | None = None) -> Terms:
        arms = self.first, self.second
        own, other = (arm.split(people, self.adjusting, segment) for arm in arms)
        values = [own[0], -self.multiple * other[0], own[1] - self.multiple * other[1]]
        if self.first.arm == self.second.arm:
            values[:2] = [(values[0] + values[1]) / 2] * 2
        weights = [*(arm.weight(people, self.adjusting) for arm in arms), people.stands_for]
        order = [1, 0, 2] if self._is_turned else [0, 1, 2]
        within = np.array([people.within(arms[i].arm) for i in order[:2]])
        by_chances = people.block.has_role(PROBABILITY) or people.block.weight is not None
        return Terms(people, within, np.array(weights)[order], np.array(values)[order], by_chances)

    def _estimates(
        self, terms: Callable[[Participants], Terms], segment: int | None
    ) -> Steps[list[Estimate | None]]:
        arms = self.first, self.second
        # Each mean and slope that was learned from an arm's rows makes their residuals too small.
        used = max(
            (1 + arm.slopes.any() * (self.adjusting == "features")) / arm.units for arm in arms
        )
        n_levels = self.first.means[segment, "features"].shape[1]
        found = yield from by_level(terms, segment, n_levels, np.sqrt(1 + used))
        return [
            replace(one, n_treated=one.n_control, n_control=one.n_treated)
            if one and self._is_turned
            else one
            for one in found
        ]

    def by_segment(self, segment: int) -> Steps[list[Estimate | None]]:
        return self._estimates(partial(self.terms, segment=segment), segment)

    def estimate(self) -> Steps[Estimate | None]:
        return (yield from self._estimates(self.terms, None))[0]

    def correction(self) -> Steps[Estimate | None]:
        """What adjusting for the features adds. In a sound experiment that is chance alone."""

        def terms(people: Participants) -> Terms:
            adjusted, plain = self.terms(people), replace(self, adjusting="chances").terms(people)
            return replace(adjusted, values=adjusted.values - plain.values)

        return (yield from self._estimates(terms, None))[0]
