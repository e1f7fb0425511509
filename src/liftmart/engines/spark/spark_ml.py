"""Spark ML's own estimators as learners: trained on a bounded sample, scored across the cluster."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from liftmart.arrays import Array
from liftmart.engines.spark.blocks import SparkBlocks
from liftmart.engines.spark.frames import arrow_schema, as_frame
from liftmart.engines.spark.versions import from_arrow, to_arrow
from liftmart.learning.expansion import Expansion
from liftmart.learning.models import Fits, SparkModel
from liftmart.learning.predictions import spark_label
from liftmart.passes.block import Block, held_out
from liftmart.passes.steps import Blocks
from liftmart.passes.study import Study
from liftmart.spec.learners import estimator_class

HELD_OUT_SCHEMA = "block int, position bigint, values array<double>"
TRAINING_PARTITIONS = 4  # fixed, because Spark ML's random draws depend on the partitioning


def _lists(rows: Array) -> pa.Array:
    offsets = np.arange(len(rows) + 1, dtype=np.int32) * rows.shape[1]
    return pa.ListArray.from_arrays(offsets, rows.astype(float).ravel())


@dataclass
class SparkMlModels:
    spark: SparkSession
    folder: str
    _loaded: dict[str, Any] = field(default_factory=dict)

    def _frame(self, rows: Array, **columns: Array) -> DataFrame:
        table = pa.table({"position": np.arange(len(rows)), "values": _lists(rows), **columns})
        return from_arrow(self.spark, table)

    def fit(
        self,
        algorithm: str,
        params: dict[str, Any],
        rows: Array,
        values: Array,
        weights: Array | None,
        folder: str,
    ) -> None:
        from pyspark.ml import Pipeline
        from pyspark.ml.functions import array_to_vector

        estimator = estimator_class(algorithm)(**params)
        if estimator.hasParam("seed") and "seed" not in params:
            estimator.setSeed(0)  # the default is a hash that differs between Python processes
        columns = {"label": values.astype(float)}
        if weights is not None:
            columns["weight"] = weights.astype(float)
            estimator.setWeightCol("weight")
        frame = self._frame(rows, **columns).repartition(TRAINING_PARTITIONS, "position")
        training = frame.sortWithinPartitions("position").withColumn(
            "features", array_to_vector(F.col("values"))
        )
        self._loaded[folder] = Pipeline(stages=[estimator]).fit(training)
        self._loaded[folder].write().overwrite().save(f"{self.folder}/{folder}")

    def _transform(self, model: SparkModel, frame: DataFrame) -> DataFrame:
        from pyspark.ml import PipelineModel
        from pyspark.ml.functions import array_to_vector, vector_to_array

        if model.folder not in self._loaded:
            self._loaded[model.folder] = PipelineModel.load(f"{self.folder}/{model.folder}")
        scored: DataFrame = self._loaded[model.folder].transform(
            frame.withColumn("features", array_to_vector(F.col("values")))
        )
        raw = vector_to_array(F.col("probability"))[1] if model.classifies else F.col("prediction")
        return scored.withColumn("raw", raw)

    def raw(self, model: SparkModel, rows: Array) -> Array:
        scored = to_arrow(self._transform(model, self._frame(rows)).select("position", "raw"))
        return np.asarray(scored.sort_by("position")["raw"])

    def with_predictions(self, blocks: Blocks, fits: Fits) -> Blocks:
        assert isinstance(blocks, SparkBlocks)
        frames = []
        for fit in (fit for comparison in fits.comparisons for fit in comparison.targets):
            for split, model in enumerate(fit.refinements):
                if isinstance(model, SparkModel):
                    emit = partial(
                        _held_out_rows,
                        blocks.study,
                        fits.shared.profile.expansion,
                        fit.target.comparison,
                        split,
                        model.columns,
                    )
                    rows = as_frame(self.spark, blocks.rows(emit, arrow_schema(HELD_OUT_SCHEMA)))
                    name = F.lit(spark_label(fit.target.label, split)).alias("name")
                    frames.append(
                        self._transform(model, rows).select("block", name, "position", "raw")
                    )
        if not frames:
            return blocks
        ordered = F.sort_array(F.collect_list(F.struct("position", "raw")))["raw"].alias("values")
        arrays = reduce(lambda a, b: a.unionByName(b), frames).groupBy("block", "name").agg(ordered)
        extras = F.collect_list(F.struct("name", "values")).alias("extras")
        return replace(blocks, extras=arrays.groupBy("block").agg(extras))


def _held_out_rows(
    study: Study,
    expansion: Expansion,
    comparison: int,
    split: int,
    columns: Array,
    block: Block,
) -> Iterator[pa.RecordBatch]:
    rows = np.flatnonzero(held_out(block.group, study)[split] & block.predicted(study, comparison))
    values = _lists(expansion.expand(block.x[:, rows])[columns].T)
    numbers = np.full(len(rows), block.number, np.int32)
    yield pa.record_batch({"block": numbers, "position": rows, "values": values})
