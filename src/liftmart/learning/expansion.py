"""The columns that linear models see: filled, standardised, with companions and indicators."""

from collections.abc import Iterator

import numpy as np

from liftmart.arrays import Array, Stored, StoredArray
from liftmart.passes.block import Block

CHUNK_ROWS = 4096  # keeps a chunk's intermediate arrays in the processor's cache


class Expansion(Stored):
    """Rows of the expanded matrix: a constant, features, signed logs, missing-value indicators."""

    plain: StoredArray  # positions of the features that vary
    logged: StoredArray
    flagged: StoredArray
    fill: StoredArray  # (features,) what stands for a missing value
    log_unit: StoredArray  # (logged,)
    centre: StoredArray  # (columns,), without the constant
    scale: StoredArray
    hidden: list[int] = []  # features of codes, which no model may use

    @property
    def width(self) -> int:
        return 1 + len(self.centre)

    @property
    def source(self) -> Array:
        """(columns,) the feature behind each column but the constant."""
        return np.concatenate([self.plain, self.logged, self.flagged])

    def names(self, features: list[str]) -> list[str]:
        return (
            [features[j] for j in self.plain]
            + [f"{features[j]} (log)" for j in self.logged]
            + [f"{features[j]} (missing)" for j in self.flagged]
        )

    def usable(self, n_visible: int, logs: bool) -> Array:
        """(width,) the columns open to a model that sees the first `n_visible` features."""
        allowed = (self.source < n_visible) & ~np.isin(self.source, self.hidden)
        if not logs:
            allowed[len(self.plain) : len(self.plain) + len(self.logged)] = False
        return np.concatenate([[True], allowed])

    def usable_for_odds(self, n_visible: int) -> Array:
        """Logs in place of heavy-tailed features, on which a line would give whales vast odds."""
        allowed = self.usable(n_visible, logs=True)
        allowed[1 + np.searchsorted(self.plain, self.logged)] = False
        return allowed

    def expand(self, x: Array) -> Array:
        """(width, rows) float32 from (features, rows)."""
        z = np.empty((self.width, x.shape[1]), np.float32)
        z[0] = 1
        plain, logged, flagged = np.split(z[1:], np.cumsum([len(self.plain), len(self.logged)]))
        plain[:] = x if len(self.plain) == len(x) else x[self.plain]
        flagged[:] = np.isnan(x[self.flagged])
        if np.isnan(plain.max(initial=0)):
            np.copyto(plain, self.fill[self.plain, None], where=np.isnan(plain))
        if len(logged):
            values = plain[np.searchsorted(self.plain, self.logged)]
            np.abs(values, out=logged)
            logged *= 1 / self.log_unit[:, None]
            logged += 1  # log1p takes five times as long as log
            np.log(logged, out=logged)
            if values.min(initial=0) < 0:
                np.copysign(logged, values, out=logged)
        z[1:] -= self.centre[:, None]
        z[1:] *= 1 / self.scale[:, None]
        return z

    def chunks(self, x: Array) -> Iterator[tuple[slice, Array]]:
        for start in range(0, x.shape[1], CHUNK_ROWS):
            rows = slice(start, start + CHUNK_ROWS)
            yield rows, self.expand(x[:, rows])

    def gram(self, block: Block) -> Array:
        total = np.zeros((self.width, self.width))
        for _, z in self.chunks(block.x):
            total += z @ z.T
        return total
