"""A published run, opened again: to export its features, score new customers, or fit it anew."""

import uuid
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from liftmart.catalog.run_table import RunTable
from liftmart.catalog.schema import Catalog
from liftmart.engines.spark.blocks import SparkBlocks
from liftmart.engines.spark.engine import SparkEngine
from liftmart.engines.spark.frames import Dataset, as_frame
from liftmart.engines.spark.table import SparkTable
from liftmart.errors import LiftmartError
from liftmart.pipeline import Pipeline
from liftmart.progress import report
from liftmart.tables.encoding import decode
from liftmart.tables.layout import Layout
from liftmart.warehouse.steps.packing import read_layouts
from liftmart.warehouse.steps.stored import findings_rows, read_customer_models, read_fits
from liftmart.warehouse.upkeep import model_folder


@dataclass(frozen=True)
class StoredRun:
    catalog: Catalog
    run_id: str

    def _rows(self, table: str) -> Dataset:
        rows = RunTable(self.catalog, table).rows(self.run_id)
        return replace(
            rows, read=None
        )  # Spark knows which runs are there, and their missing columns

    @cached_property
    def layout(self) -> Layout:
        layout = read_layouts(self._rows("liftmart_layouts")).get("main")
        if layout is None:
            raise LiftmartError(f"Run {self.run_id} is of an attribute, not of an analysis.")
        return layout

    def _main(self, table: str) -> Dataset:
        return self._rows(table).where(period="main")

    def _engine(self, models: str | None = None) -> SparkEngine:
        """Its scratch folder belongs to no run, so the next build removes it."""
        scratch = model_folder(self.catalog, uuid.uuid4().hex)
        return SparkEngine(self.catalog.spark, models or scratch, scratch)

    def blocks(self) -> SparkBlocks:
        study = self.layout.study
        if self.run_id not in RunTable(self.catalog, "liftmart_blocks").partitions():
            raise LiftmartError(f"The customer-level rows of run {self.run_id} have been pruned.")
        return self._engine().blocks(study, self._main("liftmart_blocks"))

    def feature_tables(self) -> Iterator[pa.Table]:
        """The study as an ordinary table, one block at a time."""
        return (pa.table(decode(block, self.layout)) for block in self.blocks().one_by_one())

    def score(self, customers: DataFrame) -> DataFrame:
        engine = self._engine(model_folder(self.catalog, self.run_id))
        blocks = engine.blocks(self.layout.study, self._main("liftmart_blocks"))
        pipeline = Pipeline(self.layout, blocks, engine, report)
        fits = read_fits(self._main("liftmart_fits"), pipeline.design)
        models = read_customer_models(self._main("liftmart_effects"))
        return as_frame(self.catalog.spark, pipeline.score(fits, models, SparkTable(customers)))

    def reproduce(self) -> DataFrame:
        """Each headline estimate as published, beside a new fit of the stored spec and features."""
        pipeline = Pipeline(self.layout, self.blocks(), self._engine(), report)
        again = as_frame(self.catalog.spark, findings_rows(pipeline.analyse().summary.findings))

        def estimates(findings: DataFrame, name: str) -> DataFrame:
            value = F.from_json("finding", "method string, estimate double")
            headline = findings.where(
                (F.col("kind") == "estimates") & (value["method"] == pipeline.design.headline)
            )
            return headline.select("action", "outcome", value["estimate"].alias(name))

        published = estimates(self._rows("liftmart_effects").frame, "published")
        return published.join(estimates(again, "reproduced"), ["action", "outcome"]).orderBy(
            "action", "outcome"
        )
