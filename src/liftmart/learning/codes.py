"""Tells codes, such as a zip code or a store's number, from amounts.

Rows that share a code's value are alike in a way that rows with the next value are not.
"""

import re
from dataclasses import dataclass

import numpy as np

from liftmart.arrays import Array
from liftmart.passes.steps import GroupSums
from liftmart.passes.study import Code, Study

CODE_NAME = re.compile(r"(?i)zip|post|plz|code|store|shop|branch|site|agent|(^|[\s_:-])(id|no)$")
MAX_CANDIDATES = 12
MIN_VALUES = 16  # trees tell fewer apart by themselves
MIN_REPEATS = 50
OUTLIER_SPREADS = 4
CLEAR_Z = 4.0
LEARNABLE_ROWS = 5
SHORT_SCALE = 100


def _candidates(study: Study, sample: Array) -> list[int]:
    """Features whose values repeat. Amounts and counts, which are skewed, come last."""
    ranked, packed = [], {code.name for code in study.codes}
    for j in range(study.n_numbers if study.keys.is_auto else 0):
        values = sample[j][~np.isnan(sample[j])].astype(float)
        _, counts = np.unique(values, return_counts=True)
        if len(counts) < MIN_VALUES or study.features[j] in packed:
            continue
        others = len(values) - counts.max()  # the commonest may be a default, such as 0
        repeats = others - (len(counts) - 1)
        if repeats >= (MIN_REPEATS if (values == values.round()).all() else others / 2):
            skew = abs(values.mean() - np.median(values)) / values.std()
            ranked.append((not CODE_NAME.search(study.features[j]), skew, j))
    return [j for *_, j in sorted(ranked)[:MAX_CANDIDATES]]


def code_keys(values: Array) -> Array:
    """Keys in the order of the numbers, with the missing last. Text is hashed instead."""
    bits = np.where(np.isnan(values), np.inf, values + 0.0).astype(float).view(np.uint64)
    return np.where(bits >> 63, ~bits, bits | np.uint64(2**63))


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


@dataclass(frozen=True)
class Likeness:
    """z-statistics of how alike the rows of one value are: in r, in s, and in both together."""

    of_r: float = 0.0
    of_s: float = 0.0
    jointly: float = 0.0

    @classmethod
    def of(cls, sums: Array, is_number: bool) -> "Likeness":
        """A number's value is set against those beside it: a curve is the models' to learn."""
        size, has_pairs = sums[0], sums[0] > 1
        if not has_pairs.any():
            return cls()
        padded = np.pad(sums, [(0, 0), (1, 1)])
        beside = padded[:, :-2] + padded[:, 2:]
        ratio = is_number * size / np.maximum(beside[0], 1)
        scale = size * (1 + ratio)
        r, s = ((sums[2:4] - ratio * beside[2:4]) / np.sqrt(scale))[:, has_pairs]
        rr, ss, rs = ((sums[4:] + ratio**2 * beside[4:]) / scale)[:, has_pairs]
        weight = (1 - 1 / size[has_pairs]) * (2 if is_number else 1)  # neighbours' terms overlap

        def z(excess: Array, variance: Array) -> float:
            reach = 6 * np.sqrt(variance.mean())  # no few values, such as 0, decide it alone
            return float(np.clip(excess, -reach, reach).sum() / np.sqrt(variance @ weight + 1e-300))

        jointly = z(r * s - rs, np.maximum(r * r, rr) * ss)
        return cls(z(r * r - rr, 2 * rr**2), z(s * s - ss, 2 * ss**2), abs(jointly))


def _is_half_learnable(
    keys: Array, is_number: bool, clusters: Array | None, y: Array, rate: float
) -> bool:
    """Whether a code moves an outcome, with rows enough for each value that a model would try it.

    A model learns such a code only in part, and differently in each fold, which matching on the
    code can't undo. So it is kept from the models. `rate` is the share of rows in this sample.
    """
    counts = np.unique(keys, return_counts=True)[1]
    if counts @ (counts >= max(2, LEARNABLE_ROWS * rate)) < 0.9 * len(keys) or not len(keys):
        return False
    for values in y:
        known = ~np.isnan(values)
        if known.any():
            left = values[known] - values[known].mean()
            left = np.clip(left, -OUTLIER_SPREADS * left.std(), OUTLIER_SPREADS * left.std())
            groups = None if clusters is None else clusters[known]
            sums = value_sums(len(keys), keys[known], groups, left, left - left.mean(), left).sums
            if Likeness.of(sums, is_number).of_r > CLEAR_Z and not (is_number and _is_scale(sums)):
                return True
    return False


def _is_scale(sums: Array) -> bool:
    """Years of school have steps, but mostly follow a curve, which trees learn well."""
    means = sums[2] / sums[0]
    return len(means) < SHORT_SCALE and bool(np.diff(means).var() < means.var())


def find_codes(study: Study, x: Array, y: Array, keys: Array) -> list[Code]:
    """From a sample of rows. `keys` are their own, their clusters', then each packed code's."""
    found = dict(zip(study.codes, keys[2:], strict=True))
    found |= {Code(study.features[j], j, 1, True): code_keys(x[j]) for j in _candidates(study, x)}
    clusters = None if np.array_equal(keys[0], keys[1]) else keys[1]
    rate = x.shape[1] / max(study.n_rows, 1)
    return [
        code._replace(is_hidden=_is_half_learnable(values, code.is_number, clusters, y, rate))
        for code, values in found.items()
    ]
