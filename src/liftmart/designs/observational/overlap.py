"""Whether the takers have controls who are like them."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from liftmart.arrays import Array
from liftmart.findings import Row
from liftmart.inference.rows import Rows
from liftmart.passes.steps import Span, Steps

# Fine near both ends, where rare actions and poor overlap put their customers.
EDGES = np.array([0, 1e-4, 1e-3, 0.003, 0.01, 0.025, *np.arange(1, 20) / 20, 0.975, 0.99, 1])


@dataclass(frozen=True)
class Overlap:
    n_takers: int
    n_controls: int
    takers_trimmed: int
    controls_trimmed: int
    effective_takers: float
    effective_controls: float
    largest_control_share: float
    odds_per_taker: float  # near 1 where the controls can stand in for the takers
    takers_beyond_controls: int  # kept, but with a higher propensity than any control's
    taker_clusters: int
    control_clusters: int

    @property
    def takers_kept(self) -> int:
        return self.n_takers - self.takers_trimmed

    @property
    def controls_kept(self) -> int:
        return self.n_controls - self.controls_trimmed

    def row(self) -> Row:
        return asdict(self)


def _weight_sums(everyone: Rows) -> tuple[Array, Array, Span]:
    weights = np.array(everyone.kept.arm_weights)
    return weights.sum(axis=1), np.vecdot(weights, weights), Span.of(weights[1])


def _spread(weight: Array, squares: Array, controls: Span) -> dict[str, Any]:
    effective = weight**2 / np.maximum(squares, 1e-300)
    return {
        "effective_takers": float(effective[0]),
        "effective_controls": float(effective[1]),
        "largest_control_share": float(controls.high / weight[1]) if weight[1] else 0.0,
    }


def weight_spread() -> Steps[dict[str, Any]]:
    """The fields of an Overlap that depend on the final weights."""
    return _spread(*(yield _weight_sums))


def measure_overlap() -> Steps[tuple[Overlap, list[Row]]]:
    """The summary, and the histogram of propensities by arm."""

    def describe(everyone: Rows) -> dict[str, Any]:
        kept = everyone.kept
        bins, arms = np.searchsorted(EDGES[1:-1], everyone.propensity), kept.arms
        return {
            "histogram": np.bincount(2 * bins + (everyone.took == 0), minlength=2 * len(EDGES) - 2),
            "kept": arms.sum(axis=1),
            "takers": kept.taker_weight.sum(),
            "clusters": (kept.by_cluster(arms) > 0).sum(axis=1),
            "weights": _weight_sums(everyone),
            "odds": kept.odds_weight.sum(),
            "controls": Span.of(everyone.propensity[everyone.took == 0]),
        }

    seen = yield describe
    ceiling = float(seen["controls"].high)
    beyond = yield lambda rows: int((rows.kept_takers.propensity > ceiling * (1 + 1e-6)).sum())
    histogram: Array = seen["histogram"].reshape(-1, 2)
    sizes = histogram.sum(axis=0)
    overlap = Overlap(
        n_takers=int(sizes[0]),
        n_controls=int(sizes[1]),
        takers_trimmed=int(sizes[0] - seen["kept"][0]),
        controls_trimmed=int(sizes[1] - seen["kept"][1]),
        **_spread(*seen["weights"]),
        odds_per_taker=float(seen["odds"] / max(seen["takers"], 1e-12)),
        takers_beyond_controls=beyond,
        taker_clusters=int(seen["clusters"][0]),
        control_clusters=int(seen["clusters"][1]),
    )
    return overlap, [
        {"bin_low": low, "bin_high": high, "n_takers": takers, "n_controls": controls}
        for low, high, (takers, controls) in zip(EDGES[:-1], EDGES[1:], histogram, strict=True)
    ]
