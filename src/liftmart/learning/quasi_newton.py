"""L-BFGS for many penalised models at once, preconditioned by one shared correlation matrix."""

from dataclasses import dataclass

import numpy as np

from liftmart.arrays import Array

MEMORY = 8


@dataclass(frozen=True)
class Eigenbasis:
    columns: Array  # positions in the expansion, without the constant
    values: Array
    vectors: Array

    @classmethod
    def of(cls, correlation: Array, usable: Array) -> Eigenbasis:
        columns = np.flatnonzero(usable[1:])
        values, vectors = np.linalg.eigh(correlation[np.ix_(columns, columns)])
        return cls(columns + 1, np.maximum(values, 1e-6), vectors)


@dataclass
class Descent:
    """The state of one target's models. Arrays are (splits, width), or (splits,) for scalars.

    The objective is loss(start + offset) + sum(ridge * offset^2) / 2. Losses and gradients are
    kept without the penalty, so a change of penalty needs no new pass over the data.
    """

    basis: Eigenbasis
    centre: Array  # the mean of the expansion's columns, weighted by curvature
    offset: Array
    loss: Array
    gradient: Array
    curvature: Array
    history: list[tuple[Array, Array]]

    def precondition_with(self, hessian: Array) -> None:
        """Swap the shared correlation for this target's own curvature."""
        moments = hessian / max(hessian[0, 0], 1e-12)
        usable = np.isin(np.arange(len(hessian)), self.basis.columns)
        of_means: Array = np.outer(moments[0], moments[0])
        self.basis = Eigenbasis.of((moments - of_means)[1:, 1:], usable)
        self.centre = np.broadcast_to(moments[0], self.centre.shape)

    def _precondition(self, vector: Array, ridge: Array) -> Array:
        columns, vectors = self.basis.columns, self.basis.vectors
        centre = self.centre[:, columns]
        typical = ridge[:, columns].mean(axis=1, keepdims=True) if len(columns) else 0.0
        stiffness = self.curvature[:, None] * self.basis.values + typical + 1e-9
        centred = vector[:, columns] - centre * vector[:, :1]
        slopes = ((centred @ vectors) / stiffness) @ vectors.T
        result = np.zeros_like(vector)
        result[:, columns] = slopes
        result[:, 0] = vector[:, 0] / (self.curvature + ridge[:, 0]) - np.vecdot(centre, slopes)
        return result

    def direction(self, ridge: Array) -> tuple[Array, Array]:
        """The quasi-Newton step, and the slope of the objective along it."""
        gradient = self.gradient + ridge * self.offset
        pairs = []
        for step, change in self.history:
            penalised = change + ridge * step
            bend = np.vecdot(step, penalised)
            pairs.append((step, penalised, (bend > 1e-10) / np.maximum(bend, 1e-10)))
        vector, shares = gradient.copy(), []
        for step, change, inverse in reversed(pairs):
            shares.append(inverse * np.vecdot(step, vector))
            vector -= shares[-1][:, None] * change
        vector = self._precondition(vector, ridge)
        for (step, change, inverse), share in zip(pairs, reversed(shares), strict=True):
            vector += (share - inverse * np.vecdot(change, vector))[:, None] * step
        return -vector, -np.vecdot(gradient, vector)

    def try_step(self, step: Array, slope: Array, ridge: Array, found: dict[str, Array]) -> Array:
        """Move the models whose objective fell enough. Returns how to shorten the others' steps."""
        trial = self.offset + step
        rise = found["train"] - self.loss + np.vecdot(ridge, trial**2 - self.offset**2) / 2
        moved = rise <= 1e-4 * slope + 2e-7 * np.abs(self.loss)
        # Even a step that overshot shows the curvature along it, if the loss is near quadratic.
        informative = (moved | (rise < -4 * slope))[:, None]
        change = np.where(informative, found["gradient"] - self.gradient, 0)
        self.history = [*self.history[1 - MEMORY :], (step * informative, change)]
        self.offset = np.where(moved[:, None], trial, self.offset)
        self.gradient = np.where(moved[:, None], found["gradient"], self.gradient)
        self.loss = np.where(moved, found["train"], self.loss)
        self.curvature = np.where(moved, np.maximum(found["curvature"], 1e-3), self.curvature)
        parabola = np.nan_to_num(-slope / (2 * np.maximum(rise - slope, 1e-300)))
        return np.where(moved, np.nan, np.clip(parabola, 0.02, 0.5))
