"""Runs a function over blocks that are in memory, in threads. NumPy and LightGBM allow that."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache, reduce
from typing import Any

import pyarrow as pa
from joblib import cpu_count
from threadpoolctl import ThreadpoolController

from liftmart.arrays import Array
from liftmart.passes.block import Block
from liftmart.passes.steps import add

MAX_THREADS = 8  # each may hold a sample of its own
THREADED_ROWS = 30_000  # a pass over fewer is mostly Python, in which threads only get in the way


@cache
def count_threads() -> int:
    return min(int(cpu_count()), MAX_THREADS)


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()


@contextmanager
def threads(count: int) -> Iterator[Callable[..., Iterator[Any]]]:
    """A `map`. BLAS gets one thread in each: more would only spin, and add in another order."""
    with _libraries().limit(limits=1, user_api="blas"):
        pool = ThreadPoolExecutor(count)
        try:
            yield pool.map if count > 1 else map
        finally:
            pool.shutdown(cancel_futures=True)


@dataclass(frozen=True)
class LocalBlocks:
    blocks: Sequence[Block]
    cores: int = field(default_factory=count_threads)

    @property
    def _threads_for_a_pass(self) -> int:
        return self.cores if sum(len(block.key) for block in self.blocks) > THREADED_ROWS else 1

    def without_features(self) -> LocalBlocks:
        return self

    def kept(self) -> LocalBlocks:
        return self

    def total(self, question: Callable[[Block], Any]) -> Any:
        with threads(self._threads_for_a_pass) as each:
            return reduce(add, each(question, self.blocks))

    def regroup[T](
        self, piece: Callable[[Block, int], Any], work: Callable[[int, list[Any]], T], tasks: int
    ) -> list[T]:
        def do(task: int) -> T:
            return work(task, [piece(block, task) for block in self.blocks])

        with threads(self.cores) as each:
            return list(each(do, range(tasks)))

    def each[T](self, work: Callable[[Block], T]) -> list[T]:
        with threads(self.cores) as each:
            return list(each(work, self.blocks))

    def annotated(self, annotate: Callable[[Block], dict[str, Array]]) -> LocalBlocks:
        return replace(self, blocks=self.each(lambda block: block.with_arrays(annotate(block))))

    def rows(
        self, make: Callable[[Block], Iterable[pa.RecordBatch]], schema: pa.Schema
    ) -> pa.Table:
        made = self.each(lambda block: list(make(block)))
        return pa.Table.from_batches([batch for batches in made for batch in batches], schema)
