"""From a block's rows of units and periods to one row for each unit, and back."""

import numpy as np

from liftmart.arrays import Array
from liftmart.passes.block import ABSENT, CONTROL, TAKER, Block
from liftmart.tables.layout import Layout, Panel

TIME, FIRST_TREATED = "role/time_column", "role/first_treated_column"


def _period_of(times: Array, panel: Panel) -> Array:
    """The nearest, since each engine rounds a time in its own way."""
    periods = np.array(panel.periods)
    return np.searchsorted((periods[1:] + periods[:-1]) / 2, times)


def folded(rows: dict[str, Array], layout: Layout) -> dict[str, Array]:
    """Each unit has the arrays of its first row, and these.

    history   (outcomes, periods, units) NaN where there is no value
    has_row   (periods, units)
    known     (comparisons, periods, units) whether the period can be used
    start     (comparisons, units) the first treated period; the number of periods if there is none
    stopped   (comparisons, units) whether the action was switched off again
    drift     (features, units) from the first row to the second
    """
    panel, n_periods = layout.panel, layout.study.n_periods
    assert panel
    period = _period_of(rows[TIME], panel)
    order = np.lexsort((period, rows["key"], rows["group"]))
    key, period = rows["key"][order], period[order]
    is_first = np.concatenate([[True], key[1:] != key[:-1]])[: len(key)]
    firsts, unit = np.flatnonzero(is_first), np.cumsum(is_first) - 1
    units = {name: np.take(array, order[firsts], axis=-1) for name, array in rows.items()}

    def spread(values: Array, otherwise: float) -> Array:
        table = np.full((*values.shape[:-1], n_periods, len(firsts)), otherwise, values.dtype)
        table[..., period, unit] = values[..., order]
        return table

    arm, steps = spread(rows["arm"], ABSENT), np.arange(n_periods)[:, None]
    if FIRST_TREATED in rows:
        given = spread(np.where(rows[FIRST_TREATED] == 0, np.nan, rows[FIRST_TREATED]), np.nan)
        first = np.searchsorted(panel.ends, np.fmin.reduce(given, axis=0, initial=np.inf))
        start = np.broadcast_to(np.minimum(first, n_periods), (len(arm), len(firsts)))
        is_off = np.zeros(arm.shape, bool)
    else:
        start = np.where(arm == TAKER, steps, n_periods).min(axis=1)
        is_off = np.logical_or.accumulate((arm == CONTROL) & (steps > start[:, None]), axis=1)
    known = (arm != ABSENT) & ~is_off
    seconds = np.minimum(firsts + 1, np.append(firsts[1:], len(key)) - 1)
    return units | {
        "arm": np.where(known.any(axis=1), start < n_periods, ABSENT).astype(np.int8),
        "history": spread(rows["y"], np.nan),
        "has_row": spread(np.ones(len(key), bool), False),
        "known": known,
        "start": start.astype(np.int16),
        "stopped": is_off[:, -1],
        "drift": np.take(rows["x"], order[seconds], axis=1) - units["x"],
    }


def unfolded(block: Block, layout: Layout) -> Block:
    """The rows as the study used them."""
    assert layout.panel
    unit, period = np.nonzero(block.arrays["has_row"].T)
    names = ["id", "group", "x", *(f"role/{role}" for role in layout.study.roles)]
    rows = {name: block.arrays[name][..., unit] for name in names}
    is_treated = period >= block.arrays["start"][:, unit]
    rows["arm"] = np.where(block.arrays["known"][:, period, unit], is_treated, ABSENT)
    rows["y"] = block.arrays["history"][:, period, unit]
    return Block(block.number, rows | {TIME: np.array(layout.panel.periods)[period]})
