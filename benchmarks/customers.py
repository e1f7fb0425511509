"""Customer-like tables for the speed benchmark: skewed, sparse and correlated."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

EFFECT = 2.0
FILE_CELLS = 20_000_000


class Shape(NamedTuple):
    rows: int
    features: int
    actions: int
    counts: bool = False  # whole numbers, mostly zero, in place of amounts that are half zero

    def table(self, root: Path) -> Path:
        """Written once. Every action adds EFFECT, and 2% to 15% of the customers take each."""
        folder = root / "-".join(map(str, self))
        if not (folder / "_SUCCESS").exists():
            folder.mkdir(parents=True, exist_ok=True)
            self._write(folder)
            (folder / "_SUCCESS").touch()
        return folder

    def _write(self, folder: Path) -> None:
        rng, features, actions = np.random.default_rng(0), self.features, self.actions
        loadings = rng.normal(size=(5, features)) / np.sqrt(5)
        on_outcome = rng.normal(size=features) * (rng.random(features) < 0.3)
        own = rng.normal(size=(features, actions)) * (rng.random((features, actions)) < 0.2)
        on_actions = 0.03 * np.sqrt(200 / features) * (own + on_outcome[:, None])
        intercepts = rng.uniform(-3.8, -1.8, actions)
        for first in range(0, self.rows, FILE_CELLS // features):
            n = min(FILE_CELLS // features, self.rows - first)
            noise = rng.standard_normal((n, features), np.float32)
            latent = 0.6 * rng.normal(size=(n, 5)) @ loadings + 0.8 * noise
            if self.counts:
                x, mean = rng.poisson(0.15 * np.exp(1.2 * latent)).astype(np.int32), 0.3
            else:
                x, mean = np.where(latent > 0, np.exp(0.7 * latent), 0).round(2), 0.95
            took = rng.random((n, actions)) < expit(intercepts + (x - mean) @ on_actions)
            y = x @ on_outcome + EFFECT * took.sum(axis=1) + rng.normal(0, 5, n)
            columns = [
                pd.DataFrame(x).add_prefix("x"),
                pd.DataFrame(took.astype(np.int32)).add_prefix("d"),
                pd.DataFrame({"id": np.arange(first, first + n), "y": y}),
            ]
            pd.concat(columns, axis=1).to_parquet(folder / f"{first}.parquet")
