"""From Arrow batches of customers to a block's arrays, and back. Runs in tasks, without Spark."""

from collections.abc import Iterable, Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from liftmart.arrays import Array
from liftmart.learning.codes import code_keys
from liftmart.passes.block import ABSENT, CONTROL, TAKER, Block, code_label
from liftmart.spec.analyses import WEIGHT
from liftmart.spec.targeting import COST
from liftmart.tables.cohort import Cohort, without_windows
from liftmart.tables.layout import MISSING, Layout, Treatment
from liftmart.tables.lists import flatten, level_of, numbers
from liftmart.tables.panel import folded, unfolded
from liftmart.tables.table import Reading


def readings(layout: Layout, for_scoring: bool) -> dict[str, tuple[Reading, str]]:
    """How to read which of the table's columns, by the names that `encode` knows them by."""
    study = layout.study
    wanted: dict[str, tuple[Reading, str]] = {}
    wanted |= {f"number{j}": ("number", number.name) for j, number in enumerate(layout.numbers)}
    wanted |= {f"text{j}": ("text", text.name) for j, text in enumerate(layout.texts)}
    for j, code in enumerate(study.codes):
        if not code.is_number:
            wanted[f"code{j}"] = "text_hash", code.name
    wanted |= {f"window{j}": ("number", name) for j, name in enumerate(layout.window)}
    for j, segment in enumerate(layout.segments):
        wanted[f"segment{j}"] = "finite" if segment.edges else "text", segment.name
    for j, (role, name) in enumerate(study.roles.items()):
        if not for_scoring or (study.is_list and role.startswith(COST)):
            wanted[f"role{j}"] = "text" if name in layout.coded else "finite", name
    if layout.treatments and not for_scoring:
        for k, name in enumerate(outcome.source for outcome in study.outcomes):
            wanted[f"y{k}"] = "text" if name in layout.coded else "outcome", name
        for j, one in enumerate(layout.treatments):
            if not one.is_everyone:
                wanted[f"treatment{j}"] = "number" if one.codes is None else "text", one.column
    return wanted


def _coded(values: pa.Array, codes: Mapping[str, float] | None, otherwise: float = np.nan) -> Array:
    if codes is None:
        return numbers(values).astype(float)
    found = pc.index_in(values, pa.array(list(codes), values.type)).fill_null(-1)
    return np.asarray(np.array([*codes.values(), otherwise], float)[numbers(found)])


def encode(columns: dict[str, pa.Array], layout: Layout) -> dict[str, Array]:
    """The columns are those of `readings`, the id, key and group, and an event study's lists."""
    study, rows = layout.study, len(columns["id"])
    y = np.zeros((len(study.outcomes), rows))
    for k in range(len(y)) if "y0" in columns else []:
        y[k] = _coded(columns[f"y{k}"], layout.coded.get(study.outcomes[k].source))
    roles = {
        f"role/{role}": _coded(columns[f"role{j}"], layout.coded.get(name))
        for j, (role, name) in enumerate(study.roles.items())
        if f"role{j}" in columns
    }
    if study.is_weighted:
        given = roles.get(f"role/{WEIGHT}", np.full(rows, layout.mean_weight))
        roles["weight"] = (given / layout.mean_weight).astype(np.float32)
    segment = np.zeros((len(layout.segments), rows), np.int16)
    for j, (source, described) in enumerate(zip(layout.segments, study.segments, strict=True)):
        if source.edges is None:
            segment[j] = np.maximum(level_of(columns[f"segment{j}"], described.levels), 0)
        else:
            values = numbers(columns[f"segment{j}"])
            segment[j] = np.where(
                np.isnan(values), len(source.edges) + 1, np.searchsorted(source.edges, values)
            )
    if "taken" in columns:
        own = Cohort(columns, layout, rows).arrays()
        assert study.windows
        # The last segment is the window's cohort.
        segment = np.vstack([segment, np.array(study.windows.cohort_of, np.int16)[own["window"]]])
    else:
        own = {"y": y, "arm": _arms(columns, layout, y)}
        if study.is_weighted:
            own["arm"][:, roles["weight"] == 0] = ABSENT
        own |= without_windows(layout, rows) if layout.sparse else {}
    return {
        "id": numbers(columns["id"]),
        "key": numbers(columns["key"]).view(np.uint64),
        "group": numbers(columns["group"]).view(np.uint64),
        "x": _features(columns, layout, rows),
        "segment": segment,
        **roles,
        **_codes(columns, layout),
        **own,
    }


def _codes(columns: dict[str, pa.Array], layout: Layout) -> dict[str, Array]:
    return {
        code_label(code.name): code_keys(numbers(columns[f"number{code.first}"]).astype(float))
        if code.is_number
        else numbers(columns[f"code{j}"]).view(np.uint64)
        for j, code in enumerate(layout.study.codes)
    }


def _features(columns: dict[str, pa.Array], layout: Layout, rows: int) -> Array:
    x = np.zeros((len(layout.study.features), rows), np.float32)
    with np.errstate(over="ignore", invalid="ignore"):
        for j, number in enumerate(layout.numbers):
            values = numbers(columns[f"number{j}"])
            x[j] = values.astype(float) - number.anchor if number.anchor else values
        first = len(layout.numbers)
        for j, text in enumerate(layout.texts):
            level = level_of(columns[f"text{j}"], text.levels)
            x[first + level[level >= 0], np.flatnonzero(level >= 0)] = 1
            first += len(text.levels)
        if layout.sparse:
            row, keys = flatten(columns["sparse_keys"])
            level, values = (
                level_of(keys, layout.sparse),
                numbers(flatten(columns["sparse_values"])[1]),
            )
            x[first + level[level >= 0], row[level >= 0]] = values[level >= 0]
        for j in range(len(layout.window)):
            x[first + len(layout.sparse) + j] = numbers(columns[f"window{j}"])
    x[np.isinf(x)] = np.nan
    return x


def _treatment(values: pa.Array, treatment: Treatment, rows: int) -> Array:
    """Each row's code, or -1."""
    if treatment.is_everyone:
        return np.ones(rows, np.int8)
    if treatment.codes is None:
        flags = numbers(values)
        return np.asarray(2 * (flags == 1).view(np.int8) + (flags == 0) - 1, np.int8)
    return _coded(values, treatment.codes, -1).astype(np.int8)


def _arms(columns: dict[str, pa.Array], layout: Layout, y: Array) -> Array:
    comparisons, rows = layout.study.comparisons, y.shape[1]
    if "y0" in columns:
        codes = np.array(
            [
                _treatment(columns.get(f"treatment{j}"), t, rows)
                for j, t in enumerate(layout.treatments)
            ]
        )
        for own, treatment in zip(codes, layout.treatments, strict=True):
            own[(codes[treatment.rivals] > 0).any(axis=0)] = -1
    else:  # customers to be scored: nothing is known of their actions or outcomes
        return np.full((len(comparisons), rows), CONTROL, np.int8)
    arm = np.full((len(comparisons), rows), ABSENT, np.int8)
    for i, (comparison, (source, code)) in enumerate(zip(comparisons, layout.arms, strict=True)):
        usable = ~np.isnan(y[comparison.outcomes]).any(axis=0)
        arm[i] += (CONTROL - ABSENT) * (usable & (codes[source] == 0)).view(np.int8)
        arm[i] += (TAKER - ABSENT) * (usable & (codes[source] == code)).view(np.int8)
    return arm


def join(pieces: Iterable[dict[str, Array]], order_by: tuple[str, ...] = ()) -> dict[str, Array]:
    """The pieces end to end, sorted by the named arrays if there are any."""
    parts = list(pieces)
    arrays = {name: np.concatenate([part[name] for part in parts], axis=-1) for name in parts[0]}
    if not order_by:
        return arrays
    order = np.lexsort([arrays[name] for name in reversed(order_by)])
    return {name: np.take(array, order, axis=-1) for name, array in arrays.items()}


def assembled(pieces: Iterable[dict[str, Array]], layout: Layout) -> dict[str, Array]:
    """A block's arrays, from all the pieces of its rows."""
    return folded(join(pieces), layout) if layout.panel else join(pieces, ("group", "key"))


def decode(block: Block, layout: Layout) -> dict[str, pa.Array]:
    """A block as an ordinary table: the id, features, outcomes, and each action as 1, 0 or null."""
    study, block = layout.study, unfolded(block, layout) if layout.panel else block
    columns = {layout.id_column or "customer_id": pa.array(block.arrays["id"], pa.string())}
    if study.windows and study.is_pooled:
        columns["as_of"] = pa.array(study.windows.as_of).take(block.window)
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
        columns[outcome.source] = pa.array(values, from_pandas=True)
    columns |= {
        name: pa.array(block.role(role), from_pandas=True) for role, name in study.roles.items()
    }
    for action in dict.fromkeys(c.action for c in study.comparisons if c.headline):
        arm = block.arm[[c.action == action and c.headline for c in study.comparisons]].max(axis=0)
        columns.setdefault(action, pa.array(arm.astype(np.int32), mask=arm == ABSENT))
    if study.keys.cluster_column:
        columns.setdefault(
            study.keys.cluster_column, pa.array(block.group.astype(str), pa.string())
        )
    return columns
