"""A published run, opened again: to export its features, score new customers, or fit it anew."""

import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from liftmart.errors import LiftmartError
from liftmart.spark.block_store import keep_blocks
from liftmart.spark.scoring import score_customers
from liftmart.spark.stages import Stages, read_customer_models, read_fits
from liftmart.warehouse.catalog import Catalog
from liftmart.warehouse.progress import report
from liftmart.warehouse.run_steps import in_period, read_layouts
from liftmart.warehouse.run_table import RunTable
from liftmart.warehouse.upkeep import model_folder


@dataclass(frozen=True)
class StoredRun:
    catalog: Catalog
    run_id: str

    def _rows(self, table: str) -> DataFrame:
        return self.catalog.read(table).where(F.col("run_id") == self.run_id)

    @cached_property
    def _scratch(self) -> str:
        """It belongs to no run, so the next build removes it."""
        return model_folder(self.catalog, uuid.uuid4().hex)

    def _keep(self, frame: DataFrame) -> DataFrame:
        return keep_blocks(frame, f"{self._scratch}/{uuid.uuid4().hex}")

    def _stages(self, models: str) -> Stages:
        layout = read_layouts(self._rows("liftmart_layouts")).get("main")
        if layout is None:
            raise LiftmartError(f"Run {self.run_id} is of an attribute, not of an analysis.")
        return Stages(
            layout,
            in_period(self._rows("liftmart_blocks"), "main"),
            models,
            report,
        )

    def with_customers(self) -> Stages:
        if self.run_id not in RunTable(self.catalog, "liftmart_blocks").partitions():
            raise LiftmartError(f"The customer-level rows of run {self.run_id} have been pruned.")
        return self._stages(self._scratch)

    def feature_tables(self) -> Iterator[pa.Table]:
        return self.with_customers().feature_tables()

    def score(self, customers: DataFrame) -> DataFrame:
        stages = self._stages(model_folder(self.catalog, self.run_id))
        fits = read_fits(in_period(self._rows("liftmart_fits"), "main"))
        models = read_customer_models(in_period(self._rows("liftmart_effects"), "main"))
        return score_customers(stages, fits, models, customers, self._keep)

    def reproduce(self) -> DataFrame:
        """Each headline estimate as published, beside a new fit of the stored spec and features."""
        stages = self.with_customers()
        fits = read_fits(stages.fit())
        again = stages.effects(fits, self._keep(stages.predict(fits)))

        def estimates(findings: DataFrame, name: str) -> DataFrame:
            value = F.from_json("finding", "method string, estimate double")
            headline = findings.where(
                (F.col("kind") == "estimates") & (value["method"] == "doubly_robust")
            )
            return headline.select("action", "outcome", value["estimate"].alias(name))

        published = estimates(self._rows("liftmart_effects"), "published")
        return published.join(estimates(again, "reproduced"), ["action", "outcome"]).orderBy(
            "action", "outcome"
        )
