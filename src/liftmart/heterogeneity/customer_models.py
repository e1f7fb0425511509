"""An effect for each customer, with its error."""

from typing import Literal

import numpy as np

from liftmart.arrays import Array, Stored, StoredArray
from liftmart.inference.rows import Rows
from liftmart.passes.block import held_out

MISFIT = 0.04  # a shape is least right at its extremes, where it gives the most


class ScoreScale(Stored):
    """Where one repeat's scores lie among the takers."""

    repeat: int
    fold_means: StoredArray  # each fold has its own model, and so its own level
    spread: float
    percentiles: StoredArray  # (101,) of the centred scores, in units of the spread

    def centred(self, rows: Rows) -> Array:
        folds = held_out(rows.take(rows.block.group), rows.study, self.repeat)
        return np.asarray((rows.scores[self.repeat] - self.fold_means @ folds) / self.spread)

    def spline(self, rows: Rows) -> Array:
        """A constant, the score, and hinges at its terciles."""
        score = self.centred(rows)
        hinges = np.maximum(score - self.percentiles[[33, 67], None], 0)
        return np.vstack([np.ones_like(score), score, hinges])


class Projection(Stored):
    coefficients: StoredArray
    covariance: StoredArray

    def at(self, basis: Array) -> tuple[Array, Array]:
        return self.coefficients @ basis, np.einsum("kn,kn->n", self.covariance @ basis, basis)


class Calibration(Stored):
    """Turns the learned scores into effects whose mean among the takers is the ATT."""

    centre: float
    slope: float
    unseen_variance: float  # of differences that are too small for a study of this size to see


class CustomerModel(Stored):
    comparison: int
    outcome: int
    kind: Literal["constant", "learned", "clusters", "score"]  # the last is from before 0.7.0
    projections: list[Projection]  # one for each repeat of a score, otherwise just one
    calibration: Calibration | None = None
    scales: list[ScoreScale] = []
    clusters: int = 0
    critical_value: float

    @property
    def average(self) -> float:
        return float(self.projections[0].coefficients[0])

    def held_out_effects(self, rows: Rows, repeat: int | None = None) -> Array:
        """Each from models that never saw the customer, whether or not the ranking held up."""
        scales = [s for s in self.scales if repeat in (None, s.repeat) and np.isfinite(s.spread)]
        if not (self.calibration and scales):
            return np.full(len(rows.positions), self.average)
        scores = np.mean([scale.centred(rows) * scale.spread for scale in scales], axis=0)
        return np.asarray(self.average + self.calibration.slope * scores)

    def _calibrated(self, rows: Rows, by: Calibration) -> tuple[Array, Array]:
        """Whatever part of the learned difference is not given counts as error."""
        size = len(rows.positions)
        score, variance = rows.learned_effect if self.scales else np.zeros((2, size))
        learned = score - by.centre
        given = learned * by.slope * (self.kind == "learned")
        variance = variance + by.unseen_variance + self.projections[0].covariance[0, 0]
        return self.average + given, np.sqrt(variance + (learned - given) ** 2 + MISFIT * given**2)

    def effects(self, rows: Rows) -> tuple[Array, Array]:
        """The effect and its standard error."""
        if self.calibration:
            return self._calibrated(rows, self.calibration)
        if self.kind == "score":
            bases = [scale.spline(rows) for scale in self.scales]
        elif self.kind == "clusters":
            bases = [rows.closeness(self.clusters)]
        else:
            bases = [np.ones((1, len(rows.positions)))]
        effects, variances = np.array(
            [
                projection.at(basis)
                for projection, basis in zip(self.projections, bases, strict=True)
            ]
        ).swapaxes(0, 1)
        variance = np.maximum(variances, 0).mean(axis=0) + effects.var(axis=0)
        return effects.mean(axis=0), np.sqrt(variance)
