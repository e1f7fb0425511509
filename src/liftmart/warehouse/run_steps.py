"""What the dbt Python models do for one run. Each frame they pass holds that run's rows only."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, reduce

from pyspark.sql import DataFrame, Row
from pyspark.sql import functions as F

from liftmart.limits import MAX_ACTIONS
from liftmart.packing.columns import Table
from liftmart.packing.event_layout import EventTables, event_layout
from liftmart.packing.layout import Layout
from liftmart.packing.pack import BLOCKS_SCHEMA, pack
from liftmart.packing.snapshot import SNAPSHOT_SCHEMA, snapshot
from liftmart.packing.table_layout import table_layout
from liftmart.spark import stages
from liftmart.spark.stages import Stages, local_frame, read_customer_models, read_fits
from liftmart.spec.analyses import EventSpec, TableSpec
from liftmart.warehouse.catalog import Catalog
from liftmart.warehouse.progress import announce, report
from liftmart.warehouse.upkeep import model_folder

LAYOUTS_SCHEMA = (
    "period string, layout string, n_source_rows bigint, id_column string, duplicate_ids bigint,"
    " missing_values map<string, bigint>"
)
LISTED_FEATURES = 200


def in_period(frame: DataFrame, period: str) -> DataFrame:
    return frame.where(F.col("period") == period).drop("period", "run_id")


@dataclass(frozen=True)
class Units:
    """A run's table with one row per customer: the spec's own, or that of the SQL models."""

    plan: DataFrame
    cohort: DataFrame
    features: DataFrame
    outcomes: DataFrame

    @cached_property
    def run(self) -> Row:
        return self.plan.collect()[0]

    def events(self, period: str) -> EventTables:
        frames = (in_period(frame, period) for frame in (self.cohort, self.features, self.outcomes))
        return EventTables(
            EventSpec.model_validate_json(self.run["spec"]), self.run["attribute_types"], *frames
        )

    def table(self, period: str) -> Table:
        if self.run["kind"] == "event":
            return self.events(period).units()
        return Table(self.plan.sparkSession.table(self.run["relations"][0]))


def layouts(units: Units, windows: DataFrame, actions: DataFrame) -> DataFrame:
    found = {}
    for run in units.plan.collect():
        if run["kind"] == "event":
            listed = actions.orderBy("action_number").limit(MAX_ACTIONS + 1).collect()
            found = {
                w["period"]: event_layout(units.events(w["period"]), listed, w)
                for w in windows.collect()
            }
            main = found["main"].study
            announce(
                f"{run['analysis_name']}: {len(listed)} actions, {main.n_rows:,} customers,"
                f" {len(main.features):,} features"
            )
        else:
            found = {
                "main": table_layout(
                    units.table("main"), TableSpec.model_validate_json(run["spec"])
                )
            }
            names = found["main"].feature_columns
            more = (
                f" and {len(names) - LISTED_FEATURES:,} more"
                if len(names) > LISTED_FEATURES
                else ""
            )
            announce(
                f"{run['analysis_name']}: adjusting for"
                f" {', '.join(names[:LISTED_FEATURES]) or 'nothing'}{more}."
                " Each must have been measured before the action."
            )
    rows = [
        (
            p,
            x.model_dump_json(),
            x.study.n_rows + x.missing_values.get(x.id_column or "", 0),
            x.id_column,
            x.duplicate_ids,
            x.missing_values,
        )
        for p, x in found.items()
    ]
    return local_frame(units.plan.sparkSession, rows, LAYOUTS_SCHEMA)


def read_layouts(frame: DataFrame) -> dict[str, Layout]:
    return {
        row["period"]: Layout.model_validate_json(row["layout"])
        for row in frame.select("period", "layout").collect()
    }


def _each_period(
    layouts_model: DataFrame,
    schema: str,
    build: Callable[[str, Layout], DataFrame],
    placebo: bool = True,
) -> DataFrame:
    frames = [
        build(period, layout).select(F.lit(period).alias("period"), "*")
        for period, layout in read_layouts(layouts_model).items()
        if placebo or period == "main"
    ]
    if not frames:
        return local_frame(layouts_model.sparkSession, [], f"period string, {schema}")
    return reduce(lambda left, right: left.unionByName(right), frames)


def snapshots(units: Units, layouts_model: DataFrame) -> DataFrame:
    def build(period: str, layout: Layout) -> DataFrame:
        if units.run["kind"] == "event":
            return snapshot(units.events(period).attributes(with_features=True), layout)
        return snapshot(units.table(period), layout)

    return _each_period(layouts_model, SNAPSHOT_SCHEMA, build, placebo=False)


def blocks(units: Units, layouts_model: DataFrame, gate: DataFrame) -> DataFrame | None:
    if gate.where(F.col("is_blocked")).take(1):
        return None
    return _each_period(
        layouts_model, BLOCKS_SCHEMA, lambda period, layout: pack(units.table(period), layout)
    )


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

        return _each_period(self.layouts, schema, build, placebo)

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
            )

        return self._each(stages.CUSTOMER_EFFECTS_SCHEMA, step, placebo=False)
