"""Which of a panel's units and rows could not be used, and what its absent rows look like."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from liftmart.designs.difference_in_differences.panel import PanelUnits
from liftmart.learning.suspects import missing_code
from liftmart.passes.block import uniform
from liftmart.passes.steps import Reservoir, Span, Steps

SAMPLED_UNITS = 2_000
CLEAR_Z = 4.0


@dataclass(frozen=True)
class PanelFacts:
    n_units: int
    n_takers: int
    n_from_start: int
    n_without_baseline: int
    n_switched_off: int
    share_absent: float  # of all unit-periods
    is_constant: bool
    is_rate: bool
    is_always_positive: bool
    absent_when_small: bool  # units with small outcomes have more gaps, as in a table of sales
    odd_value: float | None
    n_odd: int


def panel_facts() -> Steps[PanelFacts]:
    def describe(units: PanelUnits) -> dict[str, Any]:
        values, start, arrays = units.values, units.start, units.block.arrays
        has_row, known = units.take(arrays["has_row"]), values[~np.isnan(values)]
        took = start < len(values)
        lacks_base = np.isnan(values[start - 1, np.arange(len(start))]) & took & (start > 0)
        stopped = units.take(arrays["stopped"][units.comparison])
        counts = [len(start), took.sum(), (start == 0).sum(), lacks_base.sum(), stopped.sum()]
        rank = uniform(units.take(units.block.key), 4)
        return {
            "counts": np.array(counts),
            "absent": (~has_row).sum() / len(values),
            "span": Span.of(known),
            "amounts": np.count_nonzero((known != 0) & (known != 1)),
            "sample": Reservoir.of(SAMPLED_UNITS, rank, values),
        }

    seen = yield describe
    span, sample = seen["span"], seen["sample"].values
    odd, n_odd = missing_code(sample.ravel(), span.low, span.high), 0
    if odd is not None:
        n_odd = yield lambda units: int((units.values == odd).sum())
    n_units, n_takers, n_from_start, n_without_baseline, n_switched_off = map(int, seen["counts"])
    return PanelFacts(
        n_units,
        n_takers,
        n_from_start,
        n_without_baseline,
        n_switched_off,
        share_absent=float(seen["absent"] / max(n_units, 1)),
        is_constant=not span.high > span.low,
        is_rate=not seen["amounts"],
        is_always_positive=bool(span.low > 0),
        absent_when_small=_gaps_go_with_small_values(sample),
        odd_value=odd,
        n_odd=n_odd,
    )


def _gaps_go_with_small_values(values: np.ndarray) -> bool:
    """Between a unit's first and last value: coming late or leaving early is another matter."""
    known = ~np.isnan(values)
    inside = np.logical_or.accumulate(known) & np.logical_or.accumulate(known[::-1])[::-1]
    long = inside.sum(axis=0) > 2
    gaps = (inside & ~known).sum(axis=0)[long] / (inside.sum(axis=0)[long] - 2)
    if not (long.any() and gaps.std()):
        return False
    # Against each period's mean, so that a trend or a season does not count.
    usual = np.nansum(values, axis=1) / np.maximum(known.sum(axis=1), 1)
    ranks = np.nanmean((values - usual[:, None])[:, long], axis=0).argsort().argsort()
    return bool(np.corrcoef(ranks, gaps)[0, 1] * np.sqrt(len(gaps)) < -CLEAR_Z)
