"""What the linear solver asks of a block, for all its models at once, as matrix products."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from liftmart.arrays import Array
from liftmart.learning.profile import Profile
from liftmart.learning.targets import Target
from liftmart.passes.block import Block, held_out
from liftmart.passes.study import Study

MAX_EXPONENT = 60  # exp overflows float32 soon after


@dataclass(frozen=True)
class LinearPass:
    """Arrays are (targets, splits, ...). Products run in float32 and are added in float64."""

    study: Study
    profile: Profile
    targets: list[Target]

    def _rows(self, block: Block) -> tuple[Array, Array, Array]:
        scaled = self.profile.outcomes.target(block.y)
        arms = [(target, block.arm[target.comparison]) for target in self.targets]
        return (
            np.array([target.learns_from(arm) for target, arm in arms], np.float32),
            np.array([target.values(arm, scaled) for target, arm in arms]),
            held_out(block.group, self.study).astype(np.float32),
        )

    def moments(self, block: Block, squares: bool) -> dict[str, Array]:
        """Sums over each training set: of z, of t z, of t squared and, if asked, of z squared."""
        member, values, held = self._rows(block)
        shape = (len(self.targets), len(held), self.profile.expansion.width)
        sums = {name: np.zeros(shape) for name in ("z", "tz", "zz")}
        sums["tt"] = (member * values**2).astype(float) @ (1 - held).T
        for rows, z in self.profile.expansion.chunks(block.x):
            factors = np.concatenate([member[:, rows], member[:, rows] * values[:, rows]])
            for first in range(0, len(held), 3):
                # A training set is two folds, so each row is multiplied once per repeat.
                folds = [held[first + k, rows] > 0 for k in range(3)]
                products = [factors.compress(f, axis=1) @ z.compress(f, axis=1).T for f in folds]
                parts = np.stack(products, axis=1).astype(float)
                z_sums, tz_sums = np.split(parts.sum(axis=1, keepdims=True) - parts, 2)
                sums["z"][:, first : first + 3] += z_sums
                sums["tz"][:, first : first + 3] += tz_sums
            if squares:
                sums["zz"] += (member[:, None, rows] * (1 - held[:, rows])) @ (z * z).T
        return sums

    def evaluate(self, block: Block, coefficients: Array, hessians: list[int]) -> dict[str, Any]:
        """Training and held-out loss, and the training gradient and curvature.

        The targets at the positions `hessians` also get their Hessian, summed over the splits.
        """
        member, values, held = self._rows(block)
        n_targets, n_splits, width = coefficients.shape
        sums = {name: np.zeros((n_targets, n_splits)) for name in ("train", "held", "curvature")}
        sums["gradient"] = np.zeros(coefficients.shape)
        own = {i: np.zeros((width, width)) for i in hessians}
        for rows, z in self.profile.expansion.chunks(block.x):
            index = (coefficients.reshape(-1, width) @ z).reshape(n_targets, n_splits, -1)
            for i, target in enumerate(self.targets):
                left_out = member[i, rows] * held[:, rows]
                trains = member[i, rows] - left_out
                loss, slope, curvature = (_logistic if target.classifies else _squared)(
                    index[i], values[i, rows]
                )
                sums["train"][i] += np.vecdot(loss, trains)
                sums["held"][i] += np.vecdot(loss, left_out)
                sums["curvature"][i] += np.vecdot(curvature, trains)
                if i in own:
                    weighted = z * np.sqrt((curvature * trains).sum(axis=0))
                    own[i] += weighted @ weighted.T
                np.multiply(slope, trains, out=index[i])
            sums["gradient"] += (index.reshape(n_targets * n_splits, -1) @ z.T).reshape(
                coefficients.shape
            )
        return sums | {"hessians": own}


def _squared(index: Array, values: Array) -> tuple[Array, Array, Array]:
    error = index - values
    return 0.5 * error * error, error, np.ones_like(values)


def _logistic(index: Array, took: Array) -> tuple[Array, Array, Array]:
    odds = np.exp(np.clip(index, -MAX_EXPONENT, MAX_EXPONENT))
    total = odds + 1
    loss = np.log(total)
    loss -= took * index
    if index.max(initial=0) > MAX_EXPONENT:
        loss += np.maximum(index - MAX_EXPONENT, 0)
    chance = np.divide(odds, total, out=odds)
    return loss, chance - took, np.divide(chance, total, out=total)
