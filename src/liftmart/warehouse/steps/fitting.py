"""The pipeline's steps for a run whose blocks are stored, each from DataFrames to a DataFrame."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import cast

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema

from liftmart.catalog.schema import Catalog
from liftmart.engines.spark.blocks import PREDICTIONS_SCHEMA, SparkBlocks
from liftmart.engines.spark.engine import SparkEngine
from liftmart.heterogeneity import customer_rows
from liftmart.learning.models import Fits
from liftmart.pipeline import Analysis, Pipeline
from liftmart.progress import report
from liftmart.tables.layout import Layout
from liftmart.warehouse.steps import stored
from liftmart.warehouse.steps.packing import each_period, in_period
from liftmart.warehouse.upkeep import model_folder


@dataclass(frozen=True)
class Period:
    """The pipeline of a run's real study or of its placebo, and its part of the run's rows."""

    name: str
    pipeline: Pipeline

    def fits(self, frame: DataFrame) -> Fits:
        return stored.read_fits(in_period(frame, self.name), self.pipeline.design)

    def predicted(self, frame: DataFrame) -> SparkBlocks:
        blocks = cast(SparkBlocks, self.pipeline.blocks)
        return replace(blocks, predictions=in_period(frame, self.name))


@dataclass(frozen=True)
class Packed:
    schema: str
    plan: DataFrame
    layouts: DataFrame
    blocks: DataFrame

    @property
    def _spark(self) -> SparkSession:
        return self.plan.sparkSession

    def _each(
        self, schema: str, step: Callable[[Period], DataFrame], placebo: bool = True
    ) -> DataFrame:
        def build(period: str, layout: Layout) -> DataFrame:
            run_id = self.plan.select("run_id").collect()[0][0]
            engine = SparkEngine(
                self._spark, model_folder(Catalog(self._spark, self.schema), run_id)
            )
            blocks = engine.blocks(layout.study, in_period(self.blocks, period))
            return step(Period(period, Pipeline(layout, blocks, engine, report)))

        return each_period(self.layouts, schema, build, placebo)

    def fits(self) -> DataFrame:
        return self._each(
            stored.FITS_SCHEMA, lambda period: stored.fits_frame(self._spark, period.pipeline.fit())
        )

    def predictions(self, fits: DataFrame) -> DataFrame:
        def step(period: Period) -> DataFrame:
            blocks = cast(SparkBlocks, period.pipeline.predict(period.fits(fits)))
            assert blocks.predictions is not None
            return blocks.predictions

        return self._each(PREDICTIONS_SCHEMA, step)

    def effects(self, fits: DataFrame, predictions: DataFrame) -> DataFrame:
        def step(period: Period) -> DataFrame:
            summary = period.pipeline.estimate(period.fits(fits), period.predicted(predictions))
            return stored.summary_frame(self._spark, summary)

        return self._each(stored.FINDINGS_SCHEMA, step)

    def model_reviews(self, fits: DataFrame) -> DataFrame:
        def step(period: Period) -> DataFrame:
            return stored.findings_frame(self._spark, period.pipeline.review(period.fits(fits)))

        return self._each(stored.FINDINGS_SCHEMA, step, placebo=False)

    def customer_effects(
        self, fits: DataFrame, predictions: DataFrame, effects: DataFrame
    ) -> DataFrame:
        def step(period: Period) -> DataFrame:
            models = stored.read_customer_models(in_period(effects, period.name))
            analysis = Analysis(period.fits(fits), period.predicted(predictions), models)
            everyone = period.pipeline.study.keys.score_all_customers
            return cast(DataFrame, period.pipeline.customer_effects(analysis, everyone))

        return self._each(from_arrow_schema(customer_rows.SCHEMA).toDDL(), step, placebo=False)
