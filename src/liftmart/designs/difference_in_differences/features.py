"""Which of a panel's features to adjust for. Each unit has those of its first row."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from liftmart.arrays import Array
from liftmart.designs.difference_in_differences.panel import PanelUnits, Setup
from liftmart.learning.expansion import Expansion
from liftmart.passes.steps import Steps

STABLE = 0.02  # the most variance that a feature's change may have, against its own
DETERMINES_START = 0.9
MIN_LEVEL_UNITS = 5
OF_THE_CLUSTER = 0.5


@dataclass(frozen=True)
class FeatureFacts:
    left_out: dict[str, str]  # why, by column
    hidden: set[int]  # features
    of_clusters: Array  # (width,) the columns that mostly differ between clusters, not within
    n_clusters: int


def _explained(sizes: Array, sums: Array, squares: Array) -> Array:
    """The share of the variance that lies between groups. `sums` are (..., groups)."""
    usual = sums.sum(axis=-1) ** 2 / sizes.sum()
    between = (sums**2 / np.maximum(sizes, 1)).sum(axis=-1) - usual
    return np.asarray(between / np.maximum(squares - usual, 1e-9 * sizes.sum()))


def survey_features(setup: Setup, expansion: Expansion, starts: list[int]) -> Steps[FeatureFacts]:
    def describe(units: PanelUnits) -> dict[str, Any]:
        x, drift = units.take(units.block.x), units.take(units.block.arrays["drift"])
        z, start = expansion.expand(x), units.start.astype(float)
        within = (start == np.array(starts)[:, None]).astype(np.float32)
        sizes, by_cluster = units.by_cluster(z[0]), units.by_cluster(z)
        is_one, drift = (x == 1).astype(np.float32), np.nan_to_num(drift).astype(float)
        return {
            "by_start": (z @ within.T).astype(float),
            "squares": np.vecdot(z, z).astype(float),
            "clusters": (by_cluster**2 / sizes).sum(axis=1).astype(float),
            "n_clusters": len(sizes),
            "levels": is_one @ np.array([z[0], start]).T,
            "starts": start @ start,
            "drift": np.array([drift.sum(axis=1), np.vecdot(drift, drift)]),
        }

    seen = yield describe
    n_units, source = seen["squares"][0], expansion.source
    by_start = _explained(seen["by_start"][0], seen["by_start"], seen["squares"])[1:]
    variance = np.zeros(len(expansion.fill))
    variance[expansion.plain] = expansion.scale[: len(expansion.plain)].astype(float) ** 2
    moved = seen["drift"][1] / n_units - (seen["drift"][0] / n_units) ** 2
    left_out, hidden = {}, set()
    for name, first, width, _ in setup.columns:
        own = np.arange(first, first + width)
        explained = by_start[np.isin(source, own)].max(initial=0)
        if width > 1:
            sizes, sums = seen["levels"][own].T
            explained = max(explained, _explained(sizes, sums, seen["starts"]))
            hidden |= set(own[sizes < MIN_LEVEL_UNITS].tolist())
        if name in setup.unnamed and variance[own].any():
            # One that shares the first period's luck would turn a return to normal into an effect.
            if moved[own].sum() > STABLE * variance[own].sum():
                left_out[name] = "changes over time"
            elif explained > DETERMINES_START:
                left_out[name] = "says who began when"
        hidden |= set(own.tolist()) if name in left_out else set()
    by_chance = seen["n_clusters"] / n_units
    between = (seen["clusters"] / np.maximum(seen["squares"], 1e-9) - by_chance) / (
        1.001 - by_chance
    )
    return FeatureFacts(left_out, hidden, between > OF_THE_CLUSTER, seen["n_clusters"])
