"""Spark ML's own estimators as learners: trained on a bounded sample, scored across the cluster."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial, reduce
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from liftmart.arrays import Array
from liftmart.learning.design import Design
from liftmart.learning.models import Fits, SparkModel
from liftmart.learning.predictions import spark_label
from liftmart.passes.block import ABSENT, Block, held_out
from liftmart.passes.study import Study
from liftmart.spark.blocks import SparkBlocks
from liftmart.spec.learners import estimator_class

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
        return self.spark.createDataFrame(table)

    def fit(
        self, algorithm: str, params: dict[str, Any], rows: Array, values: Array, folder: str
    ) -> None:
        from pyspark.ml import Pipeline
        from pyspark.ml.functions import array_to_vector

        estimator = estimator_class(algorithm)(**params)
        if estimator.hasParam("seed") and "seed" not in params:
            estimator.setSeed(0)  # the default is a hash that differs between Python processes
        frame = self._frame(rows, label=values.astype(float)).repartition(
            TRAINING_PARTITIONS, "position"
        )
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
        scored = self._transform(model, self._frame(rows)).select("position", "raw").toArrow()
        return np.asarray(scored.sort_by("position")["raw"])

    def held_out_predictions(self, blocks: SparkBlocks, fits: Fits) -> DataFrame | None:
        """For each block, the raw predictions of every Spark ML model, as named arrays."""
        frames = []
        for fit in (fit for comparison in fits.comparisons for fit in comparison.targets):
            for split, model in enumerate(fit.refinements):
                if isinstance(model, SparkModel):
                    emit = partial(
                        _held_out_rows,
                        blocks.study,
                        fits.shared.profile.design,
                        fit.target.comparison,
                        split,
                        model.columns,
                    )
                    rows = blocks.map(emit, "block int, position bigint, values array<double>")
                    name = F.lit(spark_label(fit.target.label, split)).alias("name")
                    frames.append(
                        self._transform(model, rows).select("block", name, "position", "raw")
                    )
        if not frames:
            return None
        ordered = F.sort_array(F.collect_list(F.struct("position", "raw")))["raw"].alias("values")
        arrays = reduce(lambda a, b: a.unionByName(b), frames).groupBy("block", "name").agg(ordered)
        return arrays.groupBy("block").agg(
            F.collect_list(F.struct("name", "values")).alias("extras")
        )


def _held_out_rows(
    study: Study,
    design: Design,
    comparison: int,
    split: int,
    columns: Array,
    blocks: Iterator[Block],
) -> Iterator[pa.RecordBatch]:
    for block in blocks:
        rows = np.flatnonzero(
            held_out(block.group, study)[split] & (block.arm[comparison] != ABSENT)
        )
        values = _lists(design.expand(block.x[:, rows])[columns].T)
        yield pa.record_batch(
            {
                "block": np.full(len(rows), block.number, np.int32),
                "position": rows,
                "values": values,
            }
        )
