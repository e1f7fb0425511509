"""What the dbt Python models do for one run once it is packed."""

from collections.abc import Callable
from dataclasses import dataclass

from pyspark.sql import DataFrame

from liftmart.packing.layout import Layout
from liftmart.spark import stages
from liftmart.spark.stages import Stages, read_customer_models, read_fits, read_unmatched
from liftmart.warehouse.catalog import Catalog
from liftmart.warehouse.progress import report
from liftmart.warehouse.run_steps import each_period, in_period
from liftmart.warehouse.upkeep import model_folder


@dataclass(frozen=True)
class Packed:
    """A run whose blocks are stored."""

    schema: str
    plan: DataFrame
    layouts: DataFrame
    blocks: DataFrame

    def _each(
        self, schema: str, step: Callable[[Stages, str], DataFrame], placebo: bool = True
    ) -> DataFrame:
        def build(period: str, layout: Layout) -> DataFrame:
            run_id = self.plan.select("run_id").collect()[0][0]
            folder = model_folder(Catalog(self.plan.sparkSession, self.schema), run_id)
            return step(Stages(layout, in_period(self.blocks, period), folder, report), period)

        return each_period(self.layouts, schema, build, placebo)

    def fits(self) -> DataFrame:
        return self._each(stages.FITS_SCHEMA, lambda study, _: study.fit())

    def predictions(self, fits: DataFrame) -> DataFrame:
        return self._each(
            stages.PREDICTIONS_SCHEMA, lambda study, p: study.predict(read_fits(in_period(fits, p)))
        )

    def effects(self, fits: DataFrame, predictions: DataFrame) -> DataFrame:
        def step(study: Stages, period: str) -> DataFrame:
            return study.effects(read_fits(in_period(fits, period)), in_period(predictions, period))

        return self._each(stages.FINDINGS_SCHEMA, step)

    def model_reviews(self, fits: DataFrame) -> DataFrame:
        return self._each(
            stages.FINDINGS_SCHEMA,
            lambda study, p: study.review(read_fits(in_period(fits, p))),
            placebo=False,
        )

    def customer_effects(
        self, fits: DataFrame, predictions: DataFrame, effects: DataFrame
    ) -> DataFrame:
        def step(study: Stages, period: str) -> DataFrame:
            return study.customer_effects(
                read_fits(in_period(fits, period)),
                in_period(predictions, period),
                read_customer_models(in_period(effects, period)),
                study.layout.study.keys.score_all_customers,
                read_unmatched(in_period(effects, period)),
            )

        return self._each(stages.CUSTOMER_EFFECTS_SCHEMA, step, placebo=False)
