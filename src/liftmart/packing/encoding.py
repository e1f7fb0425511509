"""From Arrow batches of customers to a block's arrays, and back. Runs in tasks, without Spark."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from liftmart.arrays import Array
from liftmart.learning.codes import code_keys
from liftmart.packing.layout import MISSING, OTHER, Layout
from liftmart.passes.block import ABSENT, CONTROL, LEAD_DAYS, TAKER, Block


def _numbers(values: pa.Array) -> Array:
    return np.asarray(values.to_numpy(zero_copy_only=False))


def _level(values: pa.Array, levels: list[str]) -> Array:
    """Each value's position among the levels; OTHER's, or -1, if it has none."""
    found = pc.index_in(values.fill_null(MISSING), pa.array(levels, values.type))
    return _numbers(found.fill_null(len(levels) - 1 if levels[-1:] == [OTHER] else -1))


def _flatten(lists: pa.Array) -> tuple[Array, pa.Array]:
    return _numbers(pc.list_parent_indices(lists)), pc.list_flatten(lists)


def encode(columns: dict[str, pa.Array], layout: Layout) -> dict[str, Array]:
    """The columns are those that `pack.select_columns` names."""
    study, rows = layout.study, len(columns["id"])
    y = np.array([_numbers(columns[f"y{k}"]) for k in range(len(study.outcomes))], float)
    segment = np.zeros((len(layout.segments), rows), np.int16)
    for j, (source, described) in enumerate(zip(layout.segments, study.segments, strict=True)):
        if source.edges is None:
            segment[j] = np.maximum(_level(columns[f"segment{j}"], described.levels), 0)
        else:
            values = _numbers(columns[f"segment{j}"])
            segment[j] = np.where(
                np.isnan(values), len(source.edges) + 1, np.searchsorted(source.edges, values)
            )
    return {
        "id": _numbers(columns["id"]),
        "key": _numbers(columns["key"]).view(np.uint64),
        "group": _numbers(columns["group"]).view(np.uint64),
        "x": _features(columns, layout, rows),
        "y": y,
        "arm": _arms(columns, layout, y),
        "segment": segment,
        **_codes(columns, layout),
        **(_window(columns, layout, rows) if layout.window_days else {}),
    }


def _codes(columns: dict[str, pa.Array], layout: Layout) -> dict[str, Array]:
    return {
        f"code/{code.name}": code_keys(_numbers(columns[f"number{code.first}"]).astype(float))
        if code.is_number
        else _numbers(columns[f"code{j}"]).view(np.uint64)
        for j, code in enumerate(layout.study.codes)
    }


def _window(columns: dict[str, pa.Array], layout: Layout, rows: int) -> dict[str, Array]:
    """Each day's lines and spend, and when each action was taken. New customers have neither."""
    activity = np.zeros((2, layout.activity_steps, rows), np.float32)
    acted = np.zeros((1 + max(action for action, _ in layout.arms), 2, rows), np.int16)
    acted[:, 0] = -1

    def flat(name: str) -> Array:
        return _numbers(pc.list_flatten(columns[name]))

    if "taken" in columns:
        row, step = (
            _flatten(columns["sales_days_in"])[0],
            flat("sales_days_in") // layout.days_per_step,
        )
        for measure, name in zip(activity, ("sales_n_lines", "sales_spend"), strict=True):
            np.add.at(measure, (LEAD_DAYS + step, row), flat(name).astype(np.float32))
        row, action = _flatten(columns["taken"])[0], flat("taken")
        acted[action, 0, row] = flat("acted_on") // layout.days_per_step
        acted[action, 1, row] = np.minimum(flat("own_lines"), 2**15 - 1)
    paced = [i for i, comparison in enumerate(layout.study.comparisons) if comparison.pacing]
    return {"activity": activity} | {f"acted/{i}": acted[layout.arms[i][0]] for i in paced}


def _features(columns: dict[str, pa.Array], layout: Layout, rows: int) -> Array:
    x = np.zeros((len(layout.study.features), rows), np.float32)
    with np.errstate(over="ignore", invalid="ignore"):
        for j, number in enumerate(layout.numbers):
            values = _numbers(columns[f"number{j}"])
            x[j] = values.astype(float) - number.anchor if number.anchor else values
        first = len(layout.numbers)
        for j, text in enumerate(layout.texts):
            level = _level(columns[f"text{j}"], text.levels)
            x[first + level[level >= 0], np.flatnonzero(level >= 0)] = 1
            first += len(text.levels)
        if layout.sparse:
            row, keys = _flatten(columns["sparse_keys"])
            level, values = (
                _level(keys, layout.sparse),
                _numbers(_flatten(columns["sparse_values"])[1]),
            )
            x[first + level[level >= 0], row[level >= 0]] = values[level >= 0]
        for j in range(len(layout.window)):
            x[first + len(layout.sparse) + j] = _numbers(columns[f"window{j}"])
    x[np.isinf(x)] = np.nan
    return x


def _arms(columns: dict[str, pa.Array], layout: Layout, y: Array) -> Array:
    comparisons, rows = layout.study.comparisons, y.shape[1]
    if "taken" in columns:
        codes = np.zeros((1 + max(action for action, _ in layout.arms), rows), np.int8)
        for name, code in (("taken", 1), ("ineligible", -1)):
            row, actions = _flatten(columns[name])
            codes[_numbers(actions), row] = code
    elif "treatment0" in columns:
        codes = np.array(
            [_numbers(columns[f"treatment{j}"]) for j in range(len(layout.treatments))]
        )
    else:  # customers to be scored: nothing is known of their actions or outcomes
        return np.full((len(comparisons), rows), CONTROL, np.int8)
    arm = np.full((len(comparisons), rows), ABSENT, np.int8)
    for i, (comparison, (source, code)) in enumerate(zip(comparisons, layout.arms, strict=True)):
        usable = ~np.isnan(y[comparison.outcomes[0]])
        if comparison.population == "active":
            usable &= _numbers(columns["is_active"])
        arm[i, usable & (codes[source] == 0)] = CONTROL
        arm[i, usable & (codes[source] == code)] = TAKER
    return arm


def join(pieces: Iterable[dict[str, Array]], order_by: tuple[str, ...] = ()) -> dict[str, Array]:
    """The pieces end to end, sorted by the named arrays if there are any."""
    parts = list(pieces)
    arrays = {name: np.concatenate([part[name] for part in parts], axis=-1) for name in parts[0]}
    if not order_by:
        return arrays
    order = np.lexsort([arrays[name] for name in reversed(order_by)])
    return {name: np.take(array, order, axis=-1) for name, array in arrays.items()}


def decode(block: Block, layout: Layout) -> dict[str, pa.Array]:
    """A block as an ordinary table: the id, features, outcomes, and each action as 1, 0 or null."""
    study = layout.study
    columns = {layout.id_column or "customer_id": pa.array(block.arrays["id"], pa.string())}
    for j, number in enumerate(layout.numbers):
        columns[number.name] = pa.array(block.x[j].astype(float) + number.anchor, from_pandas=True)
    first = len(layout.numbers)
    for text in layout.texts:
        levels = pa.array(
            [None if level == MISSING else level for level in text.levels], pa.string()
        )
        columns[text.name] = levels.take(block.x[first : first + len(levels)].argmax(axis=0))
        first += len(levels)
    for j, name in enumerate(layout.sparse + layout.window, start=first):
        columns[name] = pa.array(block.x[j].astype(float), from_pandas=True)
    for outcome, values in zip(study.outcomes, block.y, strict=True):
        columns[outcome.name] = pa.array(values, from_pandas=True)
    for action in dict.fromkeys(comparison.action for comparison in study.comparisons):
        arm = block.arm[[c.action == action and c.headline for c in study.comparisons]].max(axis=0)
        columns[action] = pa.array(arm.astype(np.int32), mask=arm == ABSENT)
    if study.keys.cluster_column:
        columns.setdefault(
            study.keys.cluster_column, pa.array(block.group.astype(str), pa.string())
        )
    return columns
