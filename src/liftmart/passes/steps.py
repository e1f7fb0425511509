"""Computations that take several passes over the data, written so that they can share them.

A computation is a generator. It yields a question, a function of one block, and is sent the
answers added up over all blocks. `gather` advances many computations together, so a thousand
estimates cost as many passes as the longest of them.
"""

from collections.abc import Callable, Generator, Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import pyarrow as pa

from liftmart.arrays import Array
from liftmart.passes.block import Block

type Steps[T] = Generator[Callable[[Any], Any], Any, T]
Progress = Callable[[str], None]


class Passes(Protocol):
    """All that learning needs of a study's blocks."""

    @property
    def cores(self) -> int:
        """How many tasks can run at once."""

    def total(self, question: Callable[[Block], Any]) -> Any:
        """One pass: the answers of all blocks, added up."""

    def regroup[T](
        self, piece: Callable[[Block, int], Any], work: Callable[[int, list[Any]], T], tasks: int
    ) -> list[T]:
        """Each numbered task works on its piece of every block, which it gets in block order."""


class Blocks(Passes, Protocol):
    """All the blocks of a study, wherever they are."""

    def without_features(self) -> Blocks:
        """The same blocks, for passes that never look at `x`."""

    def annotated(self, annotate: Callable[[Block], dict[str, Array]]) -> Blocks:
        """The same blocks, each with more arrays."""

    def kept(self) -> Blocks:
        """The same blocks, with those arrays worked out once and for all."""

    def rows(self, make: Callable[[Block], Iterable[pa.RecordBatch]], schema: pa.Schema) -> Any:
        """The rows that the blocks give, as one of the engine's own tables."""


@dataclass(frozen=True)
class Viewed:
    """Blocks that a design has recast, to learn from something that the table has no column for."""

    blocks: Passes
    view: Callable[[Block], Block]

    @property
    def cores(self) -> int:
        return self.blocks.cores

    def total(self, question: Callable[[Block], Any]) -> Any:
        return self.blocks.total(_through(self.view, question))

    def regroup[T](
        self, piece: Callable[[Block, int], Any], work: Callable[[int, list[Any]], T], tasks: int
    ) -> list[T]:
        view = self.view
        return self.blocks.regroup(lambda block, task: piece(view(block), task), work, tasks)


def add(left: Any, right: Any) -> Any:
    if isinstance(left, dict):
        return {key: add(value, right[key]) for key, value in left.items()}
    if isinstance(left, tuple):
        return tuple(map(add, left, right, strict=True))
    return left + right


@dataclass(frozen=True)
class Span:
    """The least and greatest values along the last axis; adding two spans joins them."""

    low: Array
    high: Array

    @classmethod
    def of(cls, values: Array) -> Span:
        return cls(
            np.fmin.reduce(values, axis=-1, initial=np.inf),
            np.fmax.reduce(values, axis=-1, initial=-np.inf),
        )

    def __add__(self, other: Span) -> Span:
        return Span(np.minimum(self.low, other.low), np.maximum(self.high, other.high))


@dataclass(frozen=True)
class Reservoir:
    """The values of the `size` rows with the lowest hashes: a sample that ignores row order."""

    size: int
    rank: Array
    values: Array  # (..., rows)

    @classmethod
    def of(cls, size: int, rank: Array, values: Array) -> Reservoir:
        chosen = np.argsort(rank, kind="stable")[:size]
        return cls(size, rank[chosen], values[..., chosen])

    def __add__(self, other: Reservoir) -> Reservoir:
        values = np.concatenate([self.values, other.values], axis=-1)
        return Reservoir.of(self.size, np.concatenate([self.rank, other.rank]), values)


@dataclass(frozen=True)
class GroupSums:
    """Sums for the `size` lowest keys, so that the driver holds a bounded number of groups."""

    size: int
    keys: Array  # sorted
    sums: Array  # (..., keys)

    @classmethod
    def of(cls, size: int, keys: Array, values: Array) -> GroupSums:
        distinct, place = np.unique(keys, return_inverse=True)
        sums = np.array([np.bincount(place, row, len(distinct))[:size] for row in values])
        return cls(size, distinct[:size], sums)

    def __add__(self, other: GroupSums) -> GroupSums:
        sums = np.concatenate([self.sums, other.sums], axis=1)
        return GroupSums.of(self.size, np.concatenate([self.keys, other.keys]), sums)


def run[T](blocks: Passes, steps: Steps[T]) -> T:
    answer = None
    while True:
        try:
            question = steps.send(answer)
        except StopIteration as finished:
            result: T = finished.value
            return result
        answer = blocks.total(question)


def gather[K: Hashable, T](computations: Mapping[K, Steps[T]]) -> Steps[dict[K, T]]:
    results: dict[K, T] = {}
    answers: dict[K, Any] = dict.fromkeys(computations)
    while True:
        questions = {}
        for key, answer in answers.items():
            try:
                questions[key] = computations[key].send(answer)
            except StopIteration as finished:
                results[key] = finished.value
        if not questions:
            return {key: results[key] for key in computations}
        answers = yield _all_of(questions)


def _all_of[K: Hashable](questions: dict[K, Callable[[Any], Any]]) -> Callable[[Any], dict[K, Any]]:
    return lambda data: {key: question(data) for key, question in questions.items()}


def on[T](view: Callable[[Any], Any], steps: Steps[T]) -> Steps[T]:
    """The same computation, asking its questions of a view of the data."""
    answer = None
    while True:
        try:
            question = steps.send(answer)
        except StopIteration as finished:
            result: T = finished.value
            return result
        answer = yield _through(view, question)


def _through(view: Callable[[Any], Any], question: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda data: question(view(data))
