"""What the dbt Python models do for one run, up to packing. Their frames hold its rows only."""

import json
from collections.abc import Callable, Container
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property, partial, reduce
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from liftmart import pipeline
from liftmart.catalog.schema import Catalog
from liftmart.engines.spark.frames import Dataset, Output, arrow_schema, as_frame, local_rows
from liftmart.engines.spark.pack import BLOCKS_SCHEMA, pack
from liftmart.engines.spark.table import SparkTable
from liftmart.events.layout import event_layout
from liftmart.events.log_faults import Logs
from liftmart.events.tables import EventTables
from liftmart.limits import MAX_ACTIONS
from liftmart.passes.study import LIST
from liftmart.progress import announce
from liftmart.report.pages import grouped
from liftmart.spec.analyses import TableSpec
from liftmart.spec.events import EventSpec
from liftmart.spec.reading import parse_spec
from liftmart.tables.layout import Layout
from liftmart.tables.scoring import scoring_layout
from liftmart.targeting.prices import with_targeting
from liftmart.text import plain_name
from liftmart.warehouse.input_states import read_input
from liftmart.warehouse.run import Run, read_runs
from liftmart.warehouse.steps.attributes import AttributeRun, predicted_columns, sampled_chances
from liftmart.warehouse.steps.snapshot import SNAPSHOT_ROWS, SNAPSHOT_SCHEMA, snapshot

LAYOUTS_SCHEMA = (
    "period string, layout string, n_source_rows bigint, id_column string, duplicate_ids bigint,"
    " missing_values map<string, bigint>"
)
MAIN, STUDIES, EVERY_PERIOD = ("main",), ("main", "placebo"), ("main", "placebo", LIST)
LISTED_FEATURES = 200
JOIN_KEY = "liftmart_predicted_for"


def in_period(rows: Dataset, period: str) -> DataFrame:
    return rows.where(period=period).frame.drop("period", "run_id")


@dataclass(frozen=True)
class Units:
    """A run's table with one row per customer: the spec's own, or that of the SQL models."""

    schema: str
    plan: Dataset
    windows: Dataset
    cohort: Dataset
    features: Dataset
    outcomes: Dataset

    @cached_property
    def run(self) -> Run:
        return read_runs(self.plan)[0]

    @cached_property
    def catalog(self) -> Catalog:
        return Catalog(self.plan.spark, self.schema)

    def _predicted(self, until: date = date.max) -> list[DataFrame]:
        used = [used for used in self.run["predicted"] if used["as_of"] <= until]
        return [predicted_columns(self.catalog, one["name"], one["run_id"]) for one in used]

    def events(self, period: str) -> EventTables:
        spec = EventSpec.model_validate_json(self.run["spec"])
        # The placebo goes without an attribute that is dated after its own as_of.
        as_of = min(row["as_of"] for row in self.windows.where(period=period).records("as_of"))
        frames = (in_period(frame, period) for frame in (self.cohort, self.features, self.outcomes))
        predicted = self._predicted(until=as_of)
        return EventTables(
            spec, self.run["attribute_types"], self.run["attributes_are_dated"], predicted, *frames
        )

    def table(self, period: str) -> SparkTable:
        if self.run["kind"] == "event":
            return self.events(period).units()
        relation = self.run["relations"][int(period == LIST)]
        table = SparkTable(read_input(self.plan.spark, self.run["states"], relation))
        for columns in self._predicted():
            unit = table.id_text(table.resolve(self.table_spec().id_column or "", "id_column"))
            named = columns.withColumnRenamed("customer_id", JOIN_KEY)
            table = SparkTable(
                table.frame.join(named, unit == F.col(JOIN_KEY), "left").drop(JOIN_KEY)
            )
        return table

    def table_spec(self) -> TableSpec:
        """Naming a predicted attribute names its scores too."""
        spec = parse_spec(json.loads(self.run["spec"]), "the stored spec")
        assert isinstance(spec, TableSpec)
        if spec.features is None:
            return spec
        scores = [f"{used['name']}=* score" for used in self.run["predicted"]]
        return spec.model_copy(update={"features": spec.features + scores})


def _layout_row(period: str, layout: Layout) -> tuple[Any, ...]:
    return period, layout.model_dump_json(), *layout.key_counts.values()


@dataclass(frozen=True)
class EventModels:
    """The other SQL models that an event study's layout reads."""

    actions: Dataset
    days: Dataset
    population: Dataset


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - LISTED_FEATURES:,} more" if len(names) > LISTED_FEATURES else ""
    return ", ".join(map(plain_name, names[:LISTED_FEATURES])) + more


def _announce_windows(name: str, spec: EventSpec, layout: Layout) -> None:
    windows, horizon = layout.study.windows, layout.study.outcomes[0].horizon_days
    assert windows
    if layout.study.is_pooled:
        announce(
            f"{name}: pooling {len(windows.as_of):,} action windows from {windows.as_of[0]} to"
            f" {max(last for _, last in windows.cohorts)}. The effect is that of acting in a"
            " window, against not having acted yet."
        )
    elif not spec.dates:
        announce(f"{name}: using the one action window that starts on {windows.as_of[0]}.")
    if not spec.horizon_days:
        announce(
            f"{name}: a horizon of {horizon} days fits the data. To keep it as the data grows, add"
            f' "horizon_days": {horizon} to the spec.'
        )


def _event_layouts(units: Units, models: EventModels) -> list[tuple[Any, ...]]:
    name = units.run["analysis_name"]
    listed = models.actions.frame.orderBy("action_number").limit(MAX_ACTIONS + 1).collect()
    actions = [row.asDict() for row in listed]
    days = [day for day in models.days.records() if day["occurred_on"]]
    shared = "try_divide(sum(if(left_out = 'shared', n_lines, 0)), sum(n_lines))"
    ((shared_share,),) = in_period(models.population, "main").selectExpr(shared).collect()
    closures, is_given = (
        [(row["first_day"], row["last_day"]) for row in units.run["closures"] or []],
        units.run["data_complete_through"],
    )
    found = {}
    studied = [window for window in units.windows.records() if window["period"] != LIST]
    for (period,), windows in grouped(studied, "period").items():
        windows.sort(key=lambda window: window["window_number"])
        span = windows[0]["as_of"], max(window["outcome_end"] for window in windows)
        first = Logs(windows[0], days, closures, shared_share or 0.0, bool(is_given), span)
        logs = {window["window_number"]: replace(first, window=window) for window in windows}
        found[period] = with_targeting(event_layout(units.events(period), actions, logs))
    main, real = found["main"], [action for action in actions if not action["is_made_up"]]
    if main.study.keys.targeting:
        found[LIST] = main.for_others(units.events(LIST).cohort.count(), is_list=True)
    _announce_windows(name, units.events("main").spec, main)
    announce(
        f"{name}: {len(real):,} action{'s' * (len(real) > 1)}, {main.study.n_rows:,}"
        f" {'rows of a customer in a window' if main.study.is_pooled else 'customers'},"
        f" {len(main.study.features):,} features. Adjusting for past purchases and events"
        + (f", and {_listed(main.adjusted_for)}." if main.adjusted_for else ".")
    )
    if unused := [*main.unused, *(n.name for n in main.numbers if n.is_constant)]:
        announce(
            f"{name}: not adjusting for {_listed(unused)}. Each has dates from as_of on, one"
            " value for everyone, or another for each customer."
        )
    if n_new := sum(a["n_new_takers_left_out"] for a in real if a["action"] == a["taken_as"]):
        announce(
            f"{name}: takers who were first seen in the action window have no past to compare, so"
            f" they are left out ({n_new:,} in all). See action_details."
        )
    return [_layout_row(period, layout) for period, layout in found.items()]


def _table_layouts(units: Units) -> list[tuple[Any, ...]]:
    name, layout = (
        units.run["analysis_name"],
        pipeline.plan(units.table("main"), units.table_spec()),
    )
    announce(
        f"{name}: adjusting for {_listed(layout.adjusted_for) or 'nothing'}."
        + " Each must have been measured before the action." * bool(layout.adjusted_for)
    )
    if unused := [*layout.unused, *(n.name for n in layout.numbers if n.is_constant)]:
        announce(
            f"{name}: not adjusting for {_listed(unused)}. Each has one value for everyone, or is"
            " text with another for each row."
        )
    found, targeting = {"main": layout}, layout.study.keys.targeting
    if targeting and targeting.table:
        found[LIST] = scoring_layout(layout, units.table(LIST), is_list=True)
    return [_layout_row(period, one) for period, one in found.items()]


def _label_layouts(units: Units) -> list[tuple[Any, ...]]:
    """An attribute packs nothing, but its labels' keys are checked like a table's."""
    faults = [labels.faults() for labels in AttributeRun(units.schema, units.plan).labels()]
    n_rows, without_id, conflicts = map(sum, zip(*faults, strict=True))
    return [("main", None, n_rows, "customer_id", conflicts, {"customer_id": without_id})]


def layouts(units: Units, models: EventModels) -> Output:
    of_kind: dict[str | None, Callable[[Units], list[tuple[Any, ...]]]] = {
        "event": partial(_event_layouts, models=models),
        "table": _table_layouts,
        "attribute": _label_layouts,
    }
    rows = [row for run in read_runs(units.plan) for row in of_kind[run["kind"]](units)]
    return local_rows(rows, LAYOUTS_SCHEMA)


def read_layouts(rows: Dataset) -> dict[str, Layout]:
    return {
        row["period"]: Layout.model_validate_json(row["layout"])
        for row in rows.records("period", "layout")
        if row["layout"]
    }


def each_period(
    layouts_model: Dataset,
    schema: pa.Schema,
    build: Callable[[str, Layout], Output],
    periods: Container[str],
) -> Output:
    built: dict[str, Any] = {
        period: build(period, layout)
        for period, layout in read_layouts(layouts_model).items()
        if period in periods
    }
    if not any(isinstance(rows, DataFrame) for rows in built.values()):
        empty = schema.insert(0, pa.field("period", pa.string())).empty_table()
        tables = (
            rows.add_column(0, "period", pa.repeat(period, len(rows)))
            for period, rows in built.items()
        )
        return pa.concat_tables([empty, *(table.cast(empty.schema) for table in tables)])
    frames = (
        as_frame(layouts_model.spark, rows).select(F.lit(period).alias("period"), "*")
        for period, rows in built.items()
    )
    return reduce(lambda left, right: left.unionByName(right), frames)


def snapshots(units: Units, layouts_model: Dataset) -> Output:
    def build(period: str, layout: Layout) -> DataFrame:
        if units.run["kind"] == "event":
            return snapshot(units.events(period).described(), layout)
        return snapshot(units.table(period), layout)

    for run in read_runs(units.plan.where(kind="attribute")):
        sample = sampled_chances(units.catalog, run["run_id"], SNAPSHOT_ROWS)
        return sample.selectExpr("'main' as period", "*")
    return each_period(layouts_model, arrow_schema(SNAPSHOT_SCHEMA), build, MAIN)


def blocks(units: Units, layouts_model: Dataset, gate: Dataset) -> Output | None:
    if any(row["is_blocked"] for row in gate.records()):
        return None
    return each_period(
        layouts_model,
        arrow_schema(BLOCKS_SCHEMA),
        lambda period, layout: pack(
            units.table(period), layout, for_scoring=period == LIST and not layout.study.windows
        ),
        EVERY_PERIOD,
    )
