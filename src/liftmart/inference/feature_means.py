"""Weighted means of every feature, for many weightings in one matrix product."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass

import numpy as np

from liftmart.arrays import Array
from liftmart.learning.expansion import Expansion
from liftmart.passes.block import Block
from liftmart.passes.steps import Steps

BATCH = 64

# Gives (weightings, rows) for a block.
Weigh = Callable[[Block], Array]


@dataclass(frozen=True)
class Means:
    """Arrays are (weightings, columns), in standard deviations of the whole study."""

    weight: Array  # (weightings,)
    sums: Array
    squares: Array

    @property
    def mean(self) -> Array:
        divisor: Array = np.where(self.weight == 0, np.inf, self.weight)
        return self.sums / divisor[:, None]

    @property
    def variance(self) -> Array:
        second = self.squares / np.where(self.weight == 0, np.inf, self.weight)[:, None]
        return np.asarray(np.maximum(second - self.mean**2, 0))

    def in_units(self, expansion: Expansion) -> Array:
        return np.asarray(self.mean * expansion.scale + expansion.centre)


def _distinct(rows: Array) -> tuple[Array, list[int]]:
    """Half of the weightings repeat another. Returns the rest, and each row's place among them."""
    first: dict[bytes, int] = {}
    places = [first.setdefault(row.tobytes(), len(first)) for row in rows]
    return rows[np.unique(places, return_index=True)[1]], places


@dataclass(frozen=True)
class _Summer[K: Hashable]:
    expansion: Expansion
    weighers: dict[K, Weigh]

    def __call__(self, block: Block) -> dict[K, tuple[Array, Array]]:
        totals: dict[K, tuple[Array, Array]] = {}
        keys = list(self.weighers)
        for first in range(0, len(keys), BATCH):
            batch = keys[first : first + BATCH]
            parts = [self.weighers[key](block).astype(np.float32, copy=False) for key in batch]
            weights, places = _distinct(np.concatenate(parts))
            sums = np.zeros((2, len(weights), self.expansion.width))
            for rows, z in self.expansion.chunks(block.x):
                sums[0] += weights[:, rows] @ z.T
                sums[1] += weights[:, rows] @ (z * z).T
            pieces = np.split(
                sums[:, places], np.cumsum([len(part) for part in parts[:-1]]), axis=1
            )
            totals |= {key: (piece[0], piece[1]) for key, piece in zip(batch, pieces, strict=True)}
        return totals


def feature_means[K: Hashable](
    expansion: Expansion, weighers: dict[K, Weigh]
) -> Steps[dict[K, Means]]:
    if not weighers:
        return {}
    totals = yield _Summer(expansion, weighers)
    return {
        key: Means(sums[:, 0], sums[:, 1:], squares[:, 1:])
        for key, (sums, squares) in totals.items()
    }
