"""Some of a block's customers, and the independent units that they form."""

from functools import cached_property

import numpy as np

from liftmart.arrays import Array
from liftmart.passes.block import Block


class Members:
    block: Block

    @cached_property
    def positions(self) -> Array:
        """Where they are in the block."""
        raise NotImplementedError

    @cached_property
    def place(self) -> Array | slice:
        """The positions, as a slice if they are the whole block, which indexes far faster."""
        return slice(None) if len(self.positions) == len(self.block.key) else self.positions

    def take(self, by_row: Array) -> Array:
        """These customers' part of an array that covers the whole block."""
        return by_row if isinstance(self.place, slice) else np.take(by_row, self.place, axis=-1)

    @cached_property
    def stands_for(self) -> Array:
        """Each one's sampling weight, which is 1 where the study has none."""
        given = self.block.weight
        return np.ones(len(self.positions)) if given is None else self.take(given).astype(float)

    def weighted(self, values: Array) -> Array:
        return values if self.block.weight is None else values * self.stands_for

    @cached_property
    def cluster_starts(self) -> Array | None:
        if not self.block.is_clustered or not len(self.positions):
            return None
        group = self.take(self.block.group)
        return np.flatnonzero(np.concatenate([[True], group[1:] != group[:-1]]))

    def by_cluster(self, values: Array) -> Array:
        """Sums over each cluster along the last axis: the independent units of a sandwich."""
        starts = self.cluster_starts
        return values if starts is None else np.add.reduceat(values, starts, axis=-1)

    def meat(self, influence: Array) -> Array:
        sums = self.by_cluster(influence)
        return np.asarray(sums @ sums.T)
