"""Tells codes, such as a zip code or a store's number, from amounts.

Rows that share a code's value are alike in a way that rows with the next value are not.
"""

import re
from dataclasses import dataclass

import numpy as np

from liftmart.arrays import Array
from liftmart.passes.block import Block, code_label
from liftmart.passes.steps import GroupSums
from liftmart.passes.study import CLUSTER, Code, Study

CODE_NAME = re.compile(r"(?i)zip|post|plz|code|store|shop|branch|site|agent|(^|[\s_:-])(id|no)$")
MAX_CANDIDATES = 12
MIN_VALUES = 16  # trees tell fewer apart by themselves
MIN_REPEATS = 50
OUTLIER_SPREADS = 4
CLEAR_Z = 4.0
LEARNABLE_ROWS = 5
SHORT_SCALE = 100
TYPICAL_STEP = 0.7
CURVE_PIECES = 25


def _repeats(values: Array) -> bool:
    values = values[~np.isnan(values)]
    _, counts = np.unique(values, return_counts=True)
    if len(counts) < MIN_VALUES:
        return False
    others = len(values) - counts.max()  # the commonest may be a default, such as 0
    is_whole = (values == values.round()).all()
    return bool(others - (len(counts) - 1) >= (MIN_REPEATS if is_whole else others / 2))


def is_declared(code: Code) -> bool:
    """Text, or a name such as zip. Few columns are, so less evidence is asked of them."""
    return not code.is_number or bool(CODE_NAME.search(code.name))


def code_keys(values: Array) -> Array:
    """Keys in the order of the numbers, with the missing last. Text is hashed instead."""
    bits = np.where(np.isnan(values), np.inf, values + 0.0).astype(float).view(np.uint64)
    return np.where(bits >> 63, ~bits, bits | np.uint64(2**63))


def keys_of(block: Block, code: Code) -> Array:
    """Those that were packed, or else those of the feature's own numbers."""
    label = code_label(code.name)
    return block.arrays[label] if label in block.arrays else code_keys(block.x[code.first])


def value_sums(
    room: int, keys: Array, clusters: Array | None, took: Array, r: Array, s: Array
) -> GroupSums:
    """For each value: its independent units, its takers, and the sums and products of r and s."""
    values = np.array([np.ones_like(r), took, r, s])
    if clusters is not None:  # the errors already allow for likeness within a cluster
        cells = keys ^ clusters
        values = GroupSums.of(len(cells), cells, values).sums
        values, keys = values / values[0], keys[np.unique(cells, return_index=True)[1]]
    r, s = values[2:]
    return GroupSums.of(room, keys, np.array([*values, r * r, s * s, r * s]))


def act_together(size: Array, takers: Array) -> bool:
    """Whether the rows of each value nearly all took the action, or all did not."""
    mixed_by_chance = takers @ (1 - (takers.sum() / size.sum()) ** (size - 1))
    return bool(20 < mixed_by_chance > 10 * takers @ (takers < size))


@dataclass(frozen=True)
class Likeness:
    """z-statistics of how alike the rows of one value are: in r, in s, and in both together."""

    of_r: float = 0.0
    of_s: float = 0.0
    jointly: float = 0.0
    typical: float = 0.0  # the median value's squared z in r, which is 0.45 by chance

    @classmethod
    def of(cls, sums: Array, is_number: bool) -> Likeness:
        """A number's value is set against those around it: a curve is the models' to learn."""
        size, has_pairs = sums[0], sums[0] > 1
        if not has_pairs.any():
            return cls()
        # As many on each side, so that a slope cancels.
        place = np.arange(len(size))
        width = max(1, len(size) // CURVE_PIECES)
        reach = np.clip(np.minimum(place, place[::-1]), 1, width)
        running = np.pad(sums.cumsum(axis=1), [(0, 0), (1, 0)])
        ends = np.minimum(place + reach + 1, len(size)), np.maximum(place - reach, 0)
        around = running[:, ends[0]] - running[:, ends[1]] - sums
        ratio = is_number * size / np.maximum(around[0], 1)
        scale = size * (1 + ratio)
        r, s = ((sums[2:4] - ratio * around[2:4]) / np.sqrt(scale))[:, has_pairs]
        rr, ss, rs = ((sums[4:] + ratio**2 * around[4:]) / scale)[:, has_pairs]
        overlap = 1 + is_number / width  # neighbours' terms share rows

        def z(excess: Array, own: Array) -> float:
            variance = 2 * own**2 * (1 - 1 / size[has_pairs]) * overlap
            most = 6 * np.sqrt(variance.mean())  # no few values, such as 0, decide it alone
            return float(np.clip(excess, -most, most).sum() / np.sqrt(variance.sum() + 1e-300))

        cross = r * s - rs
        jointly = abs(cross.sum()) / np.sqrt(overlap * cross @ cross + 1e-300)
        within = (sums[4] - sums[2] ** 2 / size).sum() / (size - 1).sum()
        typical = np.median(r * r) / max(within, 1e-300)
        return cls(z(r * r - rr, rr), z(s * s - ss, ss), float(jointly), float(typical))


def _effect_on(
    y: Array, keys: Array, is_number: bool, clusters: Array | None
) -> tuple[float, bool]:
    """How clearly the values move an outcome, and whether they do so as a code's would.

    Years of school or months of tenure have a few steps, but mostly follow a curve.
    """
    known = ~np.isnan(y)
    if not known.any():
        return 0.0, False
    left = y[known] - y[known].mean()
    left = np.clip(left, -OUTLIER_SPREADS * left.std(), OUTLIER_SPREADS * left.std())
    groups = None if clusters is None else clusters[known]
    sums = value_sums(len(keys), keys[known], groups, left, left - left.mean(), left).sums
    alike, means = Likeness.of(sums, is_number), sums[2] / sums[0]
    is_short_scale = 1 < len(means) < SHORT_SCALE and np.diff(means).var() < means.var() / 2
    is_curve = is_number and (alike.typical < TYPICAL_STEP or is_short_scale)
    return alike.of_r, alike.of_r > CLEAR_Z and not is_curve


def find_codes(study: Study, x: Array, y: Array, keys: Array) -> list[Code]:
    """From a sample of rows. `keys` are their own, their clusters', then each packed code's.

    A model learns a code only in part, and differently in each fold, which matching on the code
    can't undo. So one that moves an outcome, with rows enough for a model to try, is hidden.
    """
    found = dict(zip(study.codes, keys[2:], strict=True))
    packed = {code.name for code in found}
    for j, name in enumerate(study.features[: study.n_numbers * study.keys.is_auto]):
        if name not in packed and _repeats(x[j]):
            found[Code(name, j, 1, True)] = code_keys(x[j])
    clusters = None if np.array_equal(keys[0], keys[1]) else keys[1]
    fewest = max(2, LEARNABLE_ROWS * x.shape[1] / max(study.n_rows, 1))
    ranked = []
    for code, values in found.items():
        seen = [_effect_on(outcome, values, code.is_number, clusters) for outcome in y]
        counts = np.unique(values, return_counts=True)[1]
        is_hidden = counts @ (counts >= fewest) > 0.9 * len(values) and any(s[1] for s in seen)
        clearest = max(z for z, _ in seen)
        if is_declared(code) or code.name in packed or clearest > 1:
            rank = not is_hidden, not is_declared(code), -clearest
            ranked.append((rank, code._replace(is_hidden=bool(is_hidden))))
    chosen = [
        code
        for i, (_, code) in enumerate(sorted(ranked))
        if i < MAX_CANDIDATES or code.is_hidden or code.name in packed
    ]
    # A pooled study's clusters may be just its customers, and nobody is their own control.
    is_clustered = clusters is not None and bool(study.keys.cluster_column or not study.is_pooled)
    return chosen + [Code(CLUSTER, 0, 0, False)] * (is_clustered and study.keys.is_auto)
