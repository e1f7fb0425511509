"""The steps of one study, each from DataFrames to a DataFrame. dbt and `estimate` share them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, cast

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import to_arrow_schema
from pyspark.sql.types import StructType

from liftmart.arrays import Stored
from liftmart.diagnostics.model_review import review_models
from liftmart.effects.adjustment import Unmatched
from liftmart.effects.customer_models import CustomerModel
from liftmart.effects.summary import summarise
from liftmart.findings import Finding
from liftmart.learning import fitting
from liftmart.learning.models import ComparisonFits, Fits, SharedFits
from liftmart.learning.predictions import predict
from liftmart.packing.encoding import decode
from liftmart.packing.layout import Layout
from liftmart.passes.block import Block
from liftmart.passes.steps import Progress
from liftmart.passes.study import Study
from liftmart.spark import codec
from liftmart.spark.block_store import delivered
from liftmart.spark.blocks import SparkBlocks
from liftmart.spark.customer_rows import bystander_effects, member_effects
from liftmart.spark.spark_ml import SparkMlModels

CUSTOMER_MODEL, UNMATCHED = "customer_model", "unmatched"
FITS_SCHEMA = "part int, fitted string"
PREDICTIONS_SCHEMA = "block int, data binary"
FINDINGS_SCHEMA = "kind string, action string, outcome string, finding string"
CUSTOMER_EFFECTS_SCHEMA = (
    "action string, outcome string, customer_id string, took_action boolean, in_overlap boolean,"
    " propensity double, effect double, std_error double, ci_low double, ci_high double"
)


def struct(schema: str) -> StructType:
    return cast(StructType, StructType.fromDDL(schema))


def local_frame(spark: SparkSession, rows: Iterable[tuple[Any, ...]], schema: str) -> DataFrame:
    """A small DataFrame, made through Arrow so that no Python worker has to start."""
    empty = to_arrow_schema(struct(schema), timezone="UTC")
    table = pa.Table.from_pylist([dict(zip(empty.names, row, strict=True)) for row in rows], empty)
    return spark.createDataFrame(table, schema).coalesce(1)


def read_fits(frame: DataFrame) -> Fits:
    shared, *comparisons = (
        frame.select("part", "fitted").toArrow().sort_by("part")["fitted"].to_pylist()
    )
    return Fits(
        shared=SharedFits.model_validate_json(shared),
        comparisons=[ComparisonFits.model_validate_json(text) for text in comparisons],
    )


def read_customer_models(findings: DataFrame) -> list[CustomerModel]:
    rows = findings.where(F.col("kind") == CUSTOMER_MODEL).select("finding").collect()
    return [CustomerModel.model_validate_json(row[0]) for row in rows]


def read_unmatched(findings: DataFrame) -> list[Unmatched]:
    rows = findings.where(F.col("kind") == UNMATCHED).select("finding").collect()
    return [Unmatched.model_validate_json(row[0]) for row in rows]


@dataclass(frozen=True)
class Stages:
    layout: Layout
    packed: DataFrame
    model_folder: str  # where Spark ML writes its models
    progress: Progress

    def blocks(self, predictions: DataFrame | None = None) -> SparkBlocks:
        if predictions is None:
            return self._packed_blocks
        return SparkBlocks(self.layout.study, self.packed, predictions)

    @cached_property
    def _packed_blocks(self) -> SparkBlocks:
        return SparkBlocks(self.layout.study, self.packed)

    def _spark_ml(self) -> SparkMlModels:
        return SparkMlModels(self.packed.sparkSession, self.model_folder)

    def _findings(
        self, findings: Iterable[Finding], more: Iterable[tuple[Any, ...]] = ()
    ) -> DataFrame:
        rows = [(f.kind, f.action, f.outcome, f.as_json()) for f in findings]
        return local_frame(self.packed.sparkSession, [*rows, *more], FINDINGS_SCHEMA)

    def fit(self) -> DataFrame:
        fits = fitting.fit(self.blocks(), self.layout.study, self.progress, self._spark_ml())
        parts = [part.model_dump_json() for part in (fits.shared, *fits.comparisons)]
        return local_frame(self.packed.sparkSession, enumerate(parts), FITS_SCHEMA)

    def predict(self, fits: Fits) -> DataFrame:
        self.progress("predicting out of fold")
        study = self.layout.study
        extras = self._spark_ml().held_out_predictions(self.blocks(), fits)
        blocks = self.blocks() if extras is None else SparkBlocks(study, self.packed, None, extras)
        return blocks.map(partial(_predictions, study, fits), PREDICTIONS_SCHEMA)

    def effects(self, fits: Fits, predictions: DataFrame) -> DataFrame:
        summary = summarise(self.blocks(predictions), self.layout.study, fits, self.progress)
        kept: dict[str, Sequence[Stored]] = {
            CUSTOMER_MODEL: summary.customer_models,
            UNMATCHED: summary.unmatched,
        }
        rows = [(kind, None, None, one.model_dump_json()) for kind in kept for one in kept[kind]]
        return self._findings(summary.findings, rows)

    def review(self, fits: Fits) -> DataFrame:
        self.progress("reviewing the models")
        return self._findings(
            review_models(self.blocks(), self.layout.study, fits, self._spark_ml())
        )

    def customer_effects(
        self,
        fits: Fits,
        predictions: DataFrame,
        models: list[CustomerModel],
        everyone: bool,
        unmatched: Sequence[Unmatched] = (),
    ) -> DataFrame:
        """Effects for the takers kept, or for everyone; and who was trimmed, with no effect."""
        study = self.layout.study
        fitted = [
            fit.comparison for fit in fits.comparisons if study.comparisons[fit.comparison].headline
        ]
        work = partial(
            member_effects, study, fits.shared.profile.outcomes, fitted, models, unmatched, everyone
        )
        effects = self.blocks(predictions).without_features().map(work, CUSTOMER_EFFECTS_SCHEMA)
        if everyone and models and self.layout.has_bystanders:
            others = partial(bystander_effects, self.layout, fits, models)
            return effects.unionByName(self.blocks().map(others, CUSTOMER_EFFECTS_SCHEMA))
        return effects

    def feature_tables(self) -> Iterator[pa.Table]:
        """The study as an ordinary table, one block at a time."""
        for block in self.blocks().one_by_one():
            yield pa.table(decode(block, self.layout))


def _predictions(study: Study, fits: Fits, blocks: Iterator[Block]) -> Iterator[pa.RecordBatch]:
    def row(block: Block) -> pa.RecordBatch:
        arrays = predict(block, study, fits) or {"nothing": np.zeros(0)}
        return codec.row(block=block.number, data=codec.to_bytes(arrays))

    return delivered(study, map(row, blocks))
