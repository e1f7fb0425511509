"""Runs a function over a study's blocks on Spark, and adds up the results."""

import math
import pickle
from collections import ChainMap
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import StructType

from liftmart.arrays import Array
from liftmart.engines.local.blocks import LocalBlocks, threads
from liftmart.engines.spark import codec
from liftmart.engines.spark.block_cache import opened
from liftmart.engines.spark.block_store import delivered
from liftmart.engines.spark.direct import block_files
from liftmart.engines.spark.frames import Dataset, Output, arrow_schema
from liftmart.engines.spark.spool import Spool
from liftmart.engines.spark.versions import dealt, to_arrow
from liftmart.passes.block import Block
from liftmart.passes.steps import add
from liftmart.passes.study import Study
from liftmart.storage import Access

# A study this small is its own bounded sample, and a Spark job would cost more than its pass.
DRIVER_CELLS, DRIVER_ROWS = 24_000_000, 200_000
BLOCKS_PER_TASK = 32
MAX_WAVES = 4
RESULTS_TO_DRIVER = 8
FAN_IN = 32
PREDICTIONS_SCHEMA = "block int, data binary"
VALUES_SCHEMA = "task int, value binary"

Batches = Iterator[pa.RecordBatch]
Source = tuple[int, str, str | None]  # a block's number, its file, and its predictions' file


def fits_the_driver(study: Study) -> bool:
    predicted = sum(len(c.outcomes) for c in study.comparisons) * (3 + study.repeats)
    cells = study.n_rows * study.n_periods * (len(study.features) + predicted + 20)
    return cells <= DRIVER_CELLS and study.n_rows <= DRIVER_ROWS


def count_cores(spark: SparkSession) -> int:
    return int(spark.range(10_000).select(F.spark_partition_id()).tail(1)[0][0]) + 1


def _cell(access: Access, location: str, name: str) -> pa.Buffer:
    file = pq.ParquetFile(opened(*access.resolve(location)))
    return file.read([name], use_threads=False)[name][0].as_buffer()


def _from_file(access: Access, source: Source) -> Block:
    number, packed, predicted = source
    cells = [(packed, "data"), *([(predicted, "data")] if predicted else []), (packed, "features")]
    layers: list[Any] = [codec.Arrays(partial(_cell, access, *cell)) for cell in cells]
    return Block(number, _Layers(*layers))


def _from_batches(batches: Iterable[pa.RecordBatch]) -> Iterator[Block]:
    for batch in batches:
        for i, number in enumerate(batch["block"].to_pylist()):
            names = [n for n in ("data", "predictions", "features") if n in batch.schema.names]
            layers: list[Any] = [codec.Arrays.of(batch[name][i].as_buffer()) for name in names]
            if "features" not in names:
                layers.append({})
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


def _alone(batches: Batches) -> Batches:
    """A session that liftmart did not start lets BLAS take every core in every task."""
    with threads(1):
        yield from batches


def _dumps(value: Any) -> bytes:
    return pickle.dumps(value, pickle.HIGHEST_PROTOCOL)


def _loaded(batches: Iterable[pa.RecordBatch]) -> Iterator[Any]:
    return (pickle.loads(value.as_buffer()) for batch in batches for value in batch["value"])


def _summed(answers: Iterator[Any]) -> Batches:
    first = next(answers, None)
    if first is not None:
        yield codec.row(task=0, value=_dumps(reduce(add, answers, first)))


@dataclass(frozen=True)
class SparkBlocks:
    """Where they can, tasks read the files themselves, which is far faster than Spark does."""

    study: Study
    packed: Dataset
    keep: Callable[[DataFrame], DataFrame]  # stores a frame of blocks, so that it is made once
    predictions: Dataset | None = None
    extras: DataFrame | None = None  # block, and a list of named arrays
    has_features: bool = True

    @cached_property
    def _sources(self) -> list[Source] | None:
        packed = None if self.extras is not None else block_files(self.packed.frame)
        predicted = {} if self.predictions is None else block_files(self.predictions.frame)
        if packed is None or predicted is None:
            return None
        return [(number, path, predicted.get(number)) for number, path in sorted(packed.items())]

    @cached_property
    def _joined(self) -> DataFrame:
        frame = self.packed.frame.select(
            "block", "data", *(["features"] if self.has_features else [])
        )
        if self.predictions is not None:
            frame = frame.join(
                self.predictions.frame.select("block", F.col("data").alias("predictions")), "block"
            )
        return frame if self.extras is None else frame.join(self.extras, "block", "left")

    @cached_property
    def _n_blocks(self) -> int:
        return len(self._sources or []) or self.packed.frame.count()

    @cached_property
    def cores(self) -> int:
        return self._on_driver.cores if self._on_driver else count_cores(self.packed.spark)

    @cached_property
    def _tasks(self) -> int:
        """Few, since each sends back an answer that can be as large as its blocks."""
        waves = min(MAX_WAVES, math.ceil(self._n_blocks / BLOCKS_PER_TASK / self.cores))
        return min(self._n_blocks, self.cores * waves)

    @cached_property
    def _on_driver(self) -> LocalBlocks | None:
        if not fits_the_driver(self.study):
            return None
        rows = self.packed.arrow("block", "data", "features").sort_by("block")
        if self.predictions is not None:
            predicted = self.predictions.arrow("block", "data").sort_by("block")
            rows = rows.append_column("predictions", predicted["data"])
        if self.extras is not None:
            rows = to_arrow(self._joined).sort_by("block")
        return LocalBlocks(list(_from_batches(rows.to_batches())))

    def without_features(self) -> SparkBlocks:
        """Through Spark, joining the predictions would shuffle every feature in each pass."""
        return self if self._on_driver or self._sources else replace(self, has_features=False)

    def _map(
        self, work: Callable[[Iterator[Block]], Batches], schema: str | StructType
    ) -> DataFrame:
        """Each task's blocks in, rows out."""
        sources, tasks = self._sources, self._tasks
        if sources is None:
            few = self._joined.coalesce(tasks)
            return few.mapInArrow(lambda batches: _alone(work(_from_batches(batches))), schema)
        access = Access.to(filter(None, sources[0][1:]))

        def read_own_files(batches: Batches) -> Batches:
            numbers = [number for batch in batches for number in batch["id"].to_pylist()]
            return _alone(
                work(_from_file(access, one) for task in numbers for one in sources[task::tasks])
            )

        return self.packed.spark.range(0, tasks, 1, tasks).mapInArrow(read_own_files, schema)

    def rows(self, make: Callable[[Block], Iterable[pa.RecordBatch]], schema: pa.Schema) -> Output:
        if self._on_driver:
            return self._on_driver.rows(make, schema)
        return self._map(
            lambda blocks: chain.from_iterable(map(make, blocks)), from_arrow_schema(schema)
        )

    def annotated(self, annotate: Callable[[Block], dict[str, Array]]) -> SparkBlocks:
        study = self.study

        def row(block: Block) -> Batches:
            arrays = codec.to_bytes(annotate(block) or {"nothing": np.zeros(0)})
            return delivered(study, [codec.row(block=block.number, data=arrays)])

        predictions = Dataset.of(
            self.packed.spark, self.rows(row, arrow_schema(PREDICTIONS_SCHEMA))
        )
        return replace(self, predictions=predictions, extras=None)

    def kept(self) -> SparkBlocks:
        if self.predictions is None or fits_the_driver(self.study):
            return self
        return replace(
            self, predictions=Dataset.of(self.packed.spark, self.keep(self.predictions.frame))
        )

    def one_by_one(self) -> Iterator[Block]:
        """Brings each block to the driver in turn."""
        if self._on_driver:
            yield from self._on_driver.blocks
            return
        for number, data, features in self._joined.toLocalIterator():
            layers: list[Any] = [codec.Arrays.of(pa.py_buffer(cell)) for cell in (data, features)]
            yield Block(number, _Layers(*layers))

    def total(self, question: Callable[[Block], Any]) -> Any:
        if self._on_driver:
            return self._on_driver.total(question)
        sums = self._map(lambda blocks: _summed(map(question, blocks)), VALUES_SCHEMA)
        tasks = self._tasks
        while tasks > 1 and self._tasks > RESULTS_TO_DRIVER:  # add up on the executors
            tasks = math.ceil(tasks / FAN_IN)
            fewer = dealt(sums.withColumn("task", F.spark_partition_id() % tasks), tasks, "task")
            sums = fewer.mapInArrow(lambda batches: _summed(_loaded(batches)), VALUES_SCHEMA)
        return reduce(add, _loaded(to_arrow(sums).to_batches()))

    def regroup[T](
        self, piece: Callable[[Block, int], Any], work: Callable[[int, list[Any]], T], tasks: int
    ) -> list[T]:
        if self._on_driver:
            return self._on_driver.regroup(piece, work, tasks)
        spool = Spool.of(self.packed.spark)

        def send(blocks: Iterator[Block]) -> Batches:
            for block in blocks:
                for task in range(tasks):
                    value = _dumps((block.number, task, piece(block, task)))
                    yield codec.row(task=task, value=spool.send(value))

        def receive(batches: Batches) -> Batches:
            cells = (cell for batch in batches for cell in batch["value"])
            received = (pickle.loads(spool.receive(cell)) for cell in cells)
            if pieces := sorted(received, key=lambda one: one[0]):
                task = pieces[0][1]
                yield codec.row(task=task, value=_dumps(work(task, [one for *_, one in pieces])))

        sent = dealt(self._map(send, VALUES_SCHEMA), tasks, "task")
        done = sent.mapInArrow(lambda batches: _alone(receive(batches)), VALUES_SCHEMA)
        return list(_loaded(to_arrow(done).sort_by("task").to_batches()))
