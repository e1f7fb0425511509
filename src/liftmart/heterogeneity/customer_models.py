"""An effect for each customer: psi(X)'b, with variance psi' V psi."""

from typing import Literal

import numpy as np

from liftmart.arrays import Array, Stored, StoredArray
from liftmart.inference.rows import Rows
from liftmart.passes.block import held_out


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


class CustomerModel(Stored):
    comparison: int
    outcome: int
    kind: Literal["constant", "score", "clusters"]
    projections: list[Projection]  # one for each repeat of a score, otherwise just one
    scales: list[ScoreScale] = []
    clusters: int = 0
    critical_value: float

    def effects(self, rows: Rows) -> tuple[Array, Array]:
        """The effect and its standard error. Disagreement between repeats adds to the variance."""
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
