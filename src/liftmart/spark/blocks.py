"""Runs a function over a study's blocks on Spark, and adds up the results."""

import math
import pickle
from collections import ChainMap
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from typing import Any
from urllib.parse import unquote, urlparse

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

from liftmart.passes.block import Block
from liftmart.passes.steps import Emit, MemoryBlocks, T, add
from liftmart.passes.study import Study
from liftmart.spark import codec

# A study this small is its own bounded sample, and a Spark job would cost more than its pass.
DRIVER_CELLS = 6_000_000
BLOCKS_PER_TASK = 32
RESULTS_TO_DRIVER = 8
FAN_IN = 32

Batches = Iterator[pa.RecordBatch]
Source = tuple[int, str, str | None]  # a block's number, its file, and its predictions' file


def _cell(path: str, name: str) -> pa.Scalar:
    return pq.ParquetFile(path, memory_map=True).read([name], use_threads=False)[name][0]


def _from_file(source: Source) -> Block:
    number, packed, predicted = source
    cells = [(packed, "data"), *([(predicted, "data")] if predicted else []), (packed, "features")]
    layers: list[Any] = [codec.Arrays(partial(_cell, *cell)) for cell in cells]
    return Block(number, _Layers(*layers))


def _from_batches(batches: Iterable[pa.RecordBatch]) -> Iterator[Block]:
    for batch in batches:
        for i, number in enumerate(batch["block"].to_pylist()):
            names = [n for n in ("data", "predictions", "features") if n in batch.schema.names]
            layers: list[Any] = [codec.Arrays.of(batch[name][i]) for name in names]
            if "extras" in batch.schema.names and batch["extras"][i].is_valid:
                extras = batch["extras"][i].values
                layers.insert(
                    0, {e["name"].as_py(): np.asarray(e["values"].values) for e in extras}
                )
            yield Block(number, _Layers(*layers))


class _Layers(ChainMap[str, Any]):
    def __contains__(self, name: object) -> bool:
        """The last layer is the features, which are not worth reading to learn their name."""
        return name == "x" or any(name in layer for layer in self.maps[:-1])


def _local_files(frame: DataFrame) -> dict[int, str] | None:
    """Each block's file, if Spark reads them from a file system that tasks can open themselves."""
    names = frame.inputFiles()
    if not names or any(urlparse(name).scheme != "file" for name in names):
        return None
    rows = frame.select("block", F.input_file_name()).collect()
    files = {number: unquote(urlparse(name).path) for number, name in rows}
    return files if all(files.values()) and len(set(files.values())) == len(files) else None


def _dumps(value: Any) -> bytes:
    return pickle.dumps(value, pickle.HIGHEST_PROTOCOL)


def _loaded(batches: Iterable[pa.RecordBatch]) -> Iterator[Any]:
    return (pickle.loads(value.as_buffer()) for batch in batches for value in batch["value"])


def _summed(answers: Iterator[Any], number: int) -> Batches:
    first = next(answers, None)
    if first is not None:
        yield codec.row(task=number, value=_dumps(reduce(add, answers, first)))


@dataclass(frozen=True)
class SparkBlocks:
    """Tasks read local files themselves, which is far faster; other storage goes through Spark."""

    study: Study
    packed: DataFrame
    predictions: DataFrame | None = None
    extras: DataFrame | None = None  # block, and a list of named arrays

    @cached_property
    def _sources(self) -> list[Source] | None:
        packed = None if self.extras is not None else _local_files(self.packed)
        predicted = {} if self.predictions is None else _local_files(self.predictions)
        if packed is None or predicted is None:
            return None
        return [(number, path, predicted.get(number)) for number, path in sorted(packed.items())]

    @cached_property
    def _joined(self) -> DataFrame:
        frame = self.packed.select("block", "data", "features")
        if self.predictions is not None:
            frame = frame.join(
                self.predictions.select("block", F.col("data").alias("predictions")), "block"
            )
        return frame if self.extras is None else frame.join(self.extras, "block", "left")

    @cached_property
    def _tasks(self) -> int:
        n_blocks = len(self._sources or []) or self.packed.count()
        cores = (
            self.packed.sparkSession.range(10_000).select(F.spark_partition_id()).tail(1)[0][0] + 1
        )
        return int(min(n_blocks, cores * math.ceil(n_blocks / BLOCKS_PER_TASK / cores)))

    @cached_property
    def _on_driver(self) -> MemoryBlocks | None:
        study = self.study
        predicted = len(study.comparisons) * len(study.outcomes) * (3 + study.repeats)
        if study.n_rows * (len(study.features) + predicted + 20) > DRIVER_CELLS:
            return None
        blocks = _from_batches(self._joined.toArrow().to_batches())
        return MemoryBlocks(sorted(blocks, key=lambda block: block.number))

    def map(
        self, work: Callable[[Iterator[Block]], Batches], schema: str | StructType
    ) -> DataFrame:
        """Each task's blocks in, rows out."""
        sources = self._sources
        if sources is None:
            return self._joined.mapInArrow(lambda batches: work(_from_batches(batches)), schema)
        tasks = self._tasks

        def read_own_files(batches: Batches) -> Batches:
            numbers = [number for batch in batches for number in batch["id"].to_pylist()]
            return work(_from_file(source) for task in numbers for source in sources[task::tasks])

        return self.packed.sparkSession.range(0, tasks, 1, tasks).mapInArrow(read_own_files, schema)

    def one_by_one(self) -> Iterator[Block]:
        """Brings each block to the driver in turn."""
        for (number,) in sorted(self.packed.select("block").collect()):
            yield from _from_batches(
                self._joined.where(F.col("block") == number).toArrow().to_batches()
            )

    def total(self, question: Callable[[Block], Any]) -> Any:
        if self._on_driver:
            return self._on_driver.total(question)
        schema, tasks = "task int, value binary", self._tasks
        sums = self.map(lambda blocks: _summed(map(question, blocks), 0), schema)
        while tasks > RESULTS_TO_DRIVER:  # add up on the executors, so the driver gets only a few
            tasks = math.ceil(tasks / FAN_IN)
            dealt = sums.withColumn("task", F.spark_partition_id() % tasks).repartitionById(
                tasks, "task"
            )
            sums = dealt.mapInArrow(lambda batches: _summed(_loaded(batches), 0), schema)
        return reduce(add, _loaded(sums.toArrow().to_batches()))

    def regroup(self, emit: Emit, work: Callable[[int, list[Any]], T], tasks: int) -> list[T]:
        def send(blocks: Iterator[Block]) -> Batches:
            for block in blocks:
                for task, piece in emit(block):
                    yield codec.row(task=task, value=_dumps((block.number, task, piece)))

        def receive(batches: Batches) -> Batches:
            if pieces := sorted(_loaded(batches), key=lambda piece: piece[0]):
                task = pieces[0][1]
                yield codec.row(
                    task=task, value=_dumps(work(task, [piece for *_, piece in pieces]))
                )

        schema = "task int, value binary"
        done = self.map(send, schema).repartitionById(tasks, "task").mapInArrow(receive, schema)
        return list(_loaded(done.toArrow().sort_by("task").to_batches()))
