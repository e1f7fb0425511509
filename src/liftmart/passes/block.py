"""A block of customers as arrays, and the hashes that decide folds and samples."""

from collections import ChainMap
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from liftmart.arrays import Array
from liftmart.passes.flows import Flows
from liftmart.passes.study import FOLDS, Study

TAKER, CONTROL, ABSENT = 1, 0, -1
LEAD_DAYS = 14  # of activity before the action window, since an event can follow an order so late
MAX_WINDOW_STEPS = 366


def days_per_step(window_days: int) -> int:
    """Of the activity in an action window."""
    return -(-window_days // MAX_WINDOW_STEPS)


def mix(keys: Array, salt: int) -> Array:
    """A fresh 64-bit hash of each key: the SplitMix64 finaliser."""
    mixed = keys + np.uint64((salt + 1) * 0x9E3779B97F4A7C15 % 2**64)
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.asarray(mixed ^ (mixed >> np.uint64(31)))


def uniform(keys: Array, salt: int) -> Array:
    """A repeatable draw from [0, 1) for each key."""
    return mix(keys, salt) / 2.0**64


def code_label(name: str) -> str:
    """The name among a block's arrays of the keys of a code's values."""
    return f"code/{name}"


def took_label(action: int) -> str:
    """That of who took an action on their window's first day, or on their own if they are new."""
    return f"took/{action}"


def held_out(groups: Array, study: Study, only_repeat: int | None = None) -> Array:
    """(splits, rows): whether a split leaves the row out of training. Split = repeat * 3 + fold."""
    first_salt = 1000 * (study.keys.cross_fitting.seed + 1)
    repeats = range(study.repeats) if only_repeat is None else [only_repeat]
    folds = [mix(groups, first_salt + repeat) % FOLDS for repeat in repeats]
    return np.array([fold == k for fold in folds for k in range(FOLDS)])


@dataclass(frozen=True)
class Block:
    """Customers are the last axis of every array, sorted by group and then key.

    A customer's block is a hash of the group, so a cluster is never split between blocks and
    no block depends on the order or partitioning of the input.
    """

    number: int
    arrays: Mapping[str, Array]  # the ones named below, and the predictions once there are any

    @property
    def key(self) -> Array:
        """(rows,) uint64: a hash of the id."""
        return self.arrays["key"]

    @property
    def group(self) -> Array:
        """(rows,) uint64: a hash of the cluster, or the key where there are no clusters."""
        return self.arrays["group"]

    @property
    def x(self) -> Array:
        """(features, rows) float32, NaN where missing."""
        return self.arrays["x"]

    @property
    def y(self) -> Array:
        """(outcomes, rows) float64, NaN where missing."""
        return self.arrays["y"]

    @property
    def arm(self) -> Array:
        """(comparisons, rows) int8: TAKER, CONTROL or ABSENT."""
        return self.arrays["arm"]

    @property
    def segment(self) -> Array:
        """(segments, rows) int16: the position of the customer's level."""
        return self.arrays["segment"]

    @property
    def window(self) -> Array:
        """(rows,) int16: in an event study, the number of the row's action window."""
        return self.arrays["window"]

    @property
    def day(self) -> Array:
        """(comparisons, rows) int16: in an event study, when a taker acted or a control later did.

        Days count from the window's as_of. It is -1 for a control who did not act by its end.
        """
        return self.arrays["day"]

    @cached_property
    def flows(self) -> dict[int, Flows]:
        return Flows.by_measure(self.arrays["flows"])

    @property
    def weight(self) -> Array | None:
        """(rows,) the sampling weights, if there are any. Their mean is about 1."""
        return self.arrays["weight"] if "weight" in self.arrays else None

    def role(self, name: str) -> Array:
        """(rows,) float64: a column that the design asked for, NaN where missing."""
        return self.arrays[f"role/{name}"]

    def has_role(self, name: str) -> bool:
        return f"role/{name}" in self.arrays

    def predicted(self, study: Study, comparison: int) -> Array:
        """(rows,) whom a comparison's models are to predict."""
        return np.asarray((self.arm[comparison] != ABSENT) | study.predicts_everyone)

    def with_arrays(self, more: Mapping[str, Array]) -> Block:
        layers: list[Any] = [more, self.arrays]
        return Block(self.number, ChainMap(*layers))

    def arm_sizes(self) -> Array:
        """(comparisons, 2): controls, takers."""
        return np.stack([(self.arm == arm).sum(axis=1) for arm in (CONTROL, TAKER)], axis=1)

    @cached_property
    def is_clustered(self) -> bool:
        return not np.array_equal(self.key, self.group)
