"""Bounded samples of a comparison's takers and controls, worked on in parallel tasks."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from liftmart.arrays import Array
from liftmart.passes.block import ABSENT, TAKER, Block, held_out, uniform
from liftmart.passes.steps import Passes
from liftmart.passes.study import Study

SAMPLING_SALT = 1
MAX_SAMPLE_CELLS = 60_000_000


@dataclass(frozen=True)
class Sample:
    """Each arm is drawn at its own rate, so that a rare action keeps every taker."""

    x: Array  # (features, rows)
    y: Array  # (outcomes, rows)
    took: Array
    key: Array
    group: Array
    held_out: Array  # (splits, rows)
    rates: Array  # the share drawn of controls, and of takers
    more: dict[str, Array] = field(default_factory=dict)  # other arrays of the blocks, by name
    _expansion: list[Array] = field(default_factory=list)

    def expanded(self, expand: Callable[[Array], Array]) -> Array:
        """The expansion's columns, worked out once for all the jobs of a task."""
        if not self._expansion:
            self._expansion.append(expand(self.x))
        return self._expansion[0]

    @property
    def weight(self) -> Array:
        """How many customers each row stands for."""
        return np.asarray(self.more.get("weight", 1) / self.rates[self.took.astype(int)])

    def given_weights(self, rows: Array) -> Array | None:
        """The sampling weights of some rows, if the study has any."""
        return self.more["weight"][rows] if "weight" in self.more else None

    @property
    def log_odds_shift(self) -> float:
        """How much the sampling raises every customer's log odds of being a taker."""
        return float(np.log(self.rates[1] / self.rates[0]))

    @property
    def proportional(self) -> Array:
        """The rows that remain when both arms are drawn at the lower rate."""
        return uniform(self.key, SAMPLING_SALT) <= self.rates.min()


def sampling_rates(study: Study, arm_sizes: Array, controls: int, takers: int) -> Array:
    """(comparisons, 2) rates that draw about this many rows, or fewer if rows are wide.

    Where there are no controls, as among those with a dose, the takers have their room too.
    """
    room = min(1.0, MAX_SAMPLE_CELLS / ((controls + takers) * max(len(study.features), 1)))
    wanted = np.where(arm_sizes[:, :1] > 0, [controls, takers], controls + takers)
    rates: Array = room * wanted / arm_sizes.clip(1)
    return rates.clip(max=1.0)


def draw(block: Block, comparison: int, rates: Array) -> Array:
    """The positions in the block of the comparison's sampled rows."""
    arm = block.arm[comparison]
    drawn = uniform(block.key, SAMPLING_SALT) < rates[(arm == TAKER).astype(int)]
    return np.flatnonzero(drawn & (arm != ABSENT))


def on_samples[Job, T](
    blocks: Passes,
    study: Study,
    rates: Array,
    jobs: Mapping[int, Sequence[Job]],
    work: Callable[[Sample, Job], T],
    more: Callable[[int], list[str]] = lambda _: [],
) -> list[tuple[Job, T]]:
    """Do each comparison's jobs on its sample. Few comparisons are spread over several tasks."""
    if not any(jobs.values()):
        return []
    shards = math.ceil(blocks.cores / len(jobs))
    tasks = [
        (comparison, list(todo[shard::shards]))
        for comparison, todo in jobs.items()
        for shard in range(min(shards, len(todo)))
    ]

    def names(comparison: int) -> list[str]:
        return [*more(comparison), *["weight"] * study.is_weighted]

    def piece(block: Block, task: int) -> list[Array]:
        comparison, _ = tasks[task]
        rows = draw(block, comparison, rates[comparison])
        columns = [block.x, block.y, block.arm[comparison] == TAKER, block.key, block.group]
        columns += [block.arrays[name] for name in names(comparison)]
        return [np.take(column, rows, axis=-1) for column in columns]

    def do_jobs(task: int, pieces: list[Any]) -> list[tuple[Job, T]]:
        comparison, todo = tasks[task]
        columns = (np.concatenate(column, axis=-1) for column in zip(*pieces, strict=True))
        x, y, took, key, group, *others = columns
        named = dict(zip(names(comparison), others, strict=True))
        sample = Sample(x, y, took, key, group, held_out(group, study), rates[comparison], named)
        return [(job, work(sample, job)) for job in todo]

    return [done for results in blocks.regroup(piece, do_jobs, len(tasks)) for done in results]
