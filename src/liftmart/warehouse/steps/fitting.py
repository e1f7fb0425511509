"""The pipeline's steps for a run whose blocks are stored, each from stored rows to new ones."""

from collections.abc import Callable, Container
from dataclasses import dataclass, replace
from typing import cast

import pyarrow as pa
from pyspark.sql import SparkSession

from liftmart.catalog.schema import Catalog
from liftmart.engines.spark.blocks import PREDICTIONS_SCHEMA, SparkBlocks
from liftmart.engines.spark.engine import SparkEngine
from liftmart.engines.spark.frames import Dataset, Output, arrow_schema, as_frame
from liftmart.heterogeneity import customer_rows
from liftmart.learning.models import Fits
from liftmart.passes.study import LIST
from liftmart.pipeline import Analysis, Pipeline
from liftmart.progress import report
from liftmart.tables.layout import Layout
from liftmart.targeting import listing
from liftmart.warehouse.run import read_runs
from liftmart.warehouse.steps import stored
from liftmart.warehouse.steps.packing import EVERY_PERIOD, MAIN, STUDIES, each_period, read_layouts
from liftmart.warehouse.upkeep import model_folder

# The findings about a list, and then its rows, which have no kind.
TARGETING = pa.unify_schemas(
    [pa.schema(dict.fromkeys(("kind", "outcome", "finding"), pa.string())), listing.SCHEMA]
)


@dataclass(frozen=True)
class Period:
    """The pipeline of a run's real study or of its placebo, and its part of the run's rows."""

    name: str
    pipeline: Pipeline

    def fits(self, rows: Dataset) -> Fits:
        fitted = "main" if self.name == LIST else self.name
        return stored.read_fits(rows.where(period=fitted), self.pipeline.design)

    def predicted(self, rows: Dataset) -> SparkBlocks:
        blocks = cast(SparkBlocks, self.pipeline.blocks)
        return replace(blocks, predictions=rows.where(period=self.name))


@dataclass(frozen=True)
class Packed:
    schema: str
    plan: Dataset
    layouts: Dataset
    blocks: Dataset

    @property
    def _spark(self) -> SparkSession:
        return self.plan.spark

    def _period(self, period: str, layout: Layout) -> Period:
        run_id = read_runs(self.plan)[0]["run_id"]
        engine = SparkEngine(self._spark, model_folder(Catalog(self._spark, self.schema), run_id))
        blocks = engine.blocks(layout.study, self.blocks.where(period=period))
        return Period(period, Pipeline(layout, blocks, engine, report))

    def _each(
        self, schema: pa.Schema, step: Callable[[Period], Output], periods: Container[str] = STUDIES
    ) -> Output:
        return each_period(self.layouts, schema, lambda *one: step(self._period(*one)), periods)

    def fits(self) -> Output:
        return self._each(
            arrow_schema(stored.FITS_SCHEMA), lambda period: stored.fits_rows(period.pipeline.fit())
        )

    def predictions(self, fits: Dataset) -> Output:
        def step(period: Period) -> Output:
            blocks = cast(SparkBlocks, period.pipeline.predict(period.fits(fits)))
            assert blocks.predictions is not None
            return (
                blocks.predictions.arrow() if blocks.predictions.read else blocks.predictions.frame
            )

        return self._each(arrow_schema(PREDICTIONS_SCHEMA), step, EVERY_PERIOD)

    def effects(self, fits: Dataset, predictions: Dataset) -> Output:
        def step(period: Period) -> Output:
            summary = period.pipeline.estimate(period.fits(fits), period.predicted(predictions))
            return stored.summary_rows(summary)

        return self._each(arrow_schema(stored.FINDINGS_SCHEMA), step)

    def model_reviews(self, fits: Dataset) -> Output:
        def step(period: Period) -> Output:
            return stored.findings_rows(period.pipeline.review(period.fits(fits)))

        return self._each(arrow_schema(stored.FINDINGS_SCHEMA), step, MAIN)

    def customer_effects(self, fits: Dataset, predictions: Dataset, effects: Dataset) -> Output:
        def step(period: Period) -> Output:
            models = stored.read_customer_models(effects.where(period=period.name))
            analysis = Analysis(period.fits(fits), period.predicted(predictions), models)
            everyone = period.pipeline.study.keys.score_all_customers
            return period.pipeline.customer_effects(analysis, everyone)

        return self._each(customer_rows.SCHEMA, step, MAIN)

    def targeting(self, fits: Dataset, predictions: Dataset, effects: Dataset) -> Output:
        def step(period: Period) -> Output:
            if not period.pipeline.study.keys.targeting:
                return TARGETING.empty_table()
            own = effects.where(period=period.name)
            summary = replace(stored.read_customer_models(own), findings=stored.read_estimates(own))
            analysis = Analysis(period.fits(fits), period.predicted(predictions), summary)
            layout = read_layouts(self.layouts).get(LIST)
            others = self._period(LIST, layout).predicted(predictions) if layout else None
            findings, make_list = period.pipeline.campaign(analysis, others)
            found = pa.Table.from_pylist(stored.findings_rows(findings).to_pylist(), TARGETING)
            rows = make_list(customer_rows.Selection(TARGETING))
            if isinstance(rows, pa.Table):
                return pa.concat_tables([found, rows])
            return as_frame(self._spark, found).unionByName(rows)

        return self._each(TARGETING, step, MAIN)
