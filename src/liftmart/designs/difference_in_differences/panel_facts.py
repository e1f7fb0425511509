"""Which of a panel's units and rows could not be used, and what its absent rows look like."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from liftmart.arrays import Array
from liftmart.designs.difference_in_differences.panel import PanelUnits
from liftmart.learning.suspects import missing_code
from liftmart.passes.block import uniform
from liftmart.passes.steps import Reservoir, Span, Steps
from liftmart.tables.layout import Panel
from liftmart.tables.panel import FIRST_TREATED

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
    shuts_down: bool  # its zeros come only before a unit's first value or after its last
    shift_if_in_percent: float  # what the takers gain on the controls if all move in proportion
    untreated_share: float  # of the takers' first period


def panel_facts(panel: Panel) -> Steps[PanelFacts]:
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
            "untreated": _untreated_shares(panel, units).sum(),
            "sample": Reservoir.of(
                SAMPLED_UNITS, rank, np.vstack([start, units.first_size, values])
            ),
        }

    seen = yield describe
    span, (starts, sizes), sample = seen["span"], *np.split(seen["sample"].values, [2])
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
        shuts_down=bool(seen["amounts"]) and _zeros_are_at_the_ends(sample),
        shift_if_in_percent=_in_percent(starts.astype(int), sizes, sample) * (span.low >= 0),
        untreated_share=float(seen["untreated"] / max(n_takers, 1)),
    )


def _untreated_shares(panel: Panel, units: PanelUnits) -> Array:
    """A date that is a period's own label stands for the whole period."""
    if not panel.days or FIRST_TREATED not in units.block.arrays:
        return np.zeros(0)
    took = (units.start > 0) & (units.start < len(panel.periods))
    began, start = units.take(units.block.arrays[FIRST_TREATED])[took], units.start[took]
    ends, is_label = np.array(panel.ends), np.abs(began - np.array(panel.periods)[start]) < 1
    return np.asarray(
        np.clip((began - ends[start - 1]) / np.diff(ends)[start - 1], 0, 1) * ~is_label
    )


def _inside(known: Array) -> Array:
    return np.asarray(np.logical_or.accumulate(known) & np.logical_or.accumulate(known[::-1])[::-1])


def _zeros_are_at_the_ends(values: Array) -> bool:
    return bool(((values == 0) & _inside(values > 0)).sum() < (values == 0).sum() / 20)


def _in_percent(starts: Array, sizes: Array, values: Array) -> float:
    """Roughly, with those who begin last as the controls."""
    last = starts.max(initial=0)
    is_taker, known = (starts > 0) & (starts < last), ~np.isnan(values[:last]) & (starts == last)
    if not (is_taker.any() and known.any(axis=1).all()):
        return 0.0
    means = np.where(known, values[:last], 0).sum(axis=1) / known.sum(axis=1)
    own, usual = starts[is_taker], sizes[starts == last].mean()
    changes = np.cumsum(means[::-1])[::-1][own] - (last - own) * means[own - 1]
    return float((sizes[is_taker] / usual - 1) @ changes / (last - own).sum()) if usual > 0 else 0.0


def _gaps_go_with_small_values(values: np.ndarray) -> bool:
    """Between a unit's first and last value: coming late or leaving early is another matter."""
    known = ~np.isnan(values)
    inside = _inside(known)
    long = inside.sum(axis=0) > 2
    gaps = (inside & ~known).sum(axis=0)[long] / (inside.sum(axis=0)[long] - 2)
    if not (long.any() and gaps.std()):
        return False
    # Against each period's mean, so that a trend or a season does not count.
    usual = np.nansum(values, axis=1) / np.maximum(known.sum(axis=1), 1)
    ranks = np.nanmean((values - usual[:, None])[:, long], axis=0).argsort().argsort()
    return bool(np.corrcoef(ranks, gaps)[0, 1] * np.sqrt(len(gaps)) < -CLEAR_Z)
