"""What the linear solver asks of a block, for all its models at once, as matrix products."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from liftmart.arrays import Array
from liftmart.learning.expansion import CHUNK_ROWS
from liftmart.learning.profile import Profile
from liftmart.learning.targets import Target
from liftmart.passes.block import Block, held_out
from liftmart.passes.study import Study

MAX_EXPONENT = 60  # exp overflows float32 soon after
FEW_TARGETS, FEW_ROWS = 0.2, 0.3  # shares


@dataclass(frozen=True)
class LinearPass:
    """Arrays are (targets, splits, ...). Products run in float32 and are added in float64."""

    study: Study
    profile: Profile
    targets: list[Target]

    def _rows(self, block: Block) -> tuple[Array, Array, Array]:
        scaled = self.profile.outcomes.target(block.y)
        arms = [(target, block.arm[target.comparison]) for target in self.targets]
        member = np.array([target.learns_from(arm) for target, arm in arms], np.float32)
        if block.weight is not None:
            member *= block.weight
        return (
            member,
            np.array([target.values(arm, scaled) for target, arm in arms]),
            held_out(block.group, self.study).astype(np.float32),
        )

    def _pieces(self, block: Block, member: Array) -> Iterator[tuple[Array, Array | slice, Array]]:
        """Some targets, some rows, and those rows' expansion.

        In a pooled study many rows belong to only a few comparisons, and the rest skip them.
        """
        expansion, everyone = self.profile.expansion, np.arange(len(self.targets))
        is_common = member.mean(axis=0) > FEW_TARGETS if self.study.is_pooled else np.ones(1, bool)
        if not is_common.size or is_common.mean() > 1 - FEW_ROWS:
            yield from ((everyone, rows, z) for rows, z in expansion.chunks(block.x))
            return
        common, rare = np.flatnonzero(is_common), np.flatnonzero(~is_common & member.any(axis=0))
        for rows in (common[i : i + CHUNK_ROWS] for i in range(0, len(common), CHUNK_ROWS)):
            yield everyone, rows, expansion.expand(np.take(block.x, rows, axis=1))
        by_row = expansion.expand(np.take(block.x, rare, axis=1)).T.copy()
        together = defaultdict(list)
        for i, target in enumerate(self.targets):
            together[target.comparison].append(i)
        for own in map(np.array, together.values()):
            if len(found := np.flatnonzero(member[own].any(axis=0)[rare])):
                yield own, rare[found], by_row[found].T

    def moments(self, block: Block, squares: bool) -> dict[str, Array]:
        """Sums over each training set: of z, of t z, of t squared and, if asked, of z squared."""
        member, values, held = self._rows(block)
        shape = (len(self.targets), len(held), self.profile.expansion.width)
        sums = {name: np.zeros(shape) for name in ("z", "tz", "zz")}
        sums["tt"] = (member * values**2).astype(float) @ (1 - held).T
        for own, rows, z in self._pieces(block, member):
            inside, wanted = (np.array([part[i, rows] for i in own]) for part in (member, values))
            factors = np.concatenate([inside, inside * wanted])
            for first in range(0, len(held), 3):
                # A training set is two folds, so each row is multiplied once per repeat.
                folds = [held[first + k, rows] > 0 for k in range(3)]
                products = [factors.compress(f, axis=1) @ z.compress(f, axis=1).T for f in folds]
                parts = np.stack(products, axis=1).astype(float)
                z_sums, tz_sums = np.split(parts.sum(axis=1, keepdims=True) - parts, 2)
                sums["z"][own, first : first + 3] += z_sums
                sums["tz"][own, first : first + 3] += tz_sums
            if squares:
                sums["zz"][own] += (inside[:, None] * (1 - held[:, rows])) @ (z * z).T
        return sums

    def evaluate(self, block: Block, coefficients: Array, hessians: list[int]) -> dict[str, Any]:
        """Training and held-out loss, and the training gradient and curvature.

        The targets at the positions `hessians` also get their Hessian, summed over the splits.
        """
        member, values, held = self._rows(block)
        n_targets, n_splits, width = coefficients.shape
        sums: dict[str, Array] = {
            name: np.zeros((n_targets, n_splits)) for name in ("train", "held", "curvature")
        }
        sums["gradient"] = np.zeros(coefficients.shape)
        exact = {i: np.zeros((width, width)) for i in hessians}
        for own, rows, z in self._pieces(block, member):
            index = (coefficients[own].reshape(-1, width) @ z).reshape(len(own), n_splits, -1)
            is_held = held[:, rows]
            for i, of_target in zip(own, index, strict=True):
                inside = member[i, rows]
                left_out = inside * is_held
                trains = inside - left_out
                loss, slope, curvature = (_logistic if self.targets[i].classifies else _squared)(
                    of_target, values[i, rows]
                )
                sums["train"][i] += np.vecdot(loss, trains)
                sums["held"][i] += np.vecdot(loss, left_out)
                sums["curvature"][i] += np.vecdot(curvature, trains)
                if i in exact:
                    weighted = z * np.sqrt((curvature * trains).sum(axis=0))
                    exact[i] += weighted @ weighted.T
                np.multiply(slope, trains, out=of_target)
            gradient = index.reshape(len(own) * n_splits, -1) @ z.T
            sums["gradient"][own] += gradient.reshape(len(own), n_splits, width)
        return sums | {"hessians": exact}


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
