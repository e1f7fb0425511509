"""The layout of an event spec's study, from the tables that the SQL models built."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date
from typing import Literal

from pyspark.sql import Column, DataFrame, Row
from pyspark.sql import functions as F

from liftmart.engines.spark.table import SparkTable
from liftmart.errors import SpecError
from liftmart.events.outcomes import Logs, carried_over, outcome_names
from liftmart.limits import MAX_ACTIONS, MAX_FEATURES, MAX_SEGMENTS, MIN_DESCRIBED_CUSTOMERS
from liftmart.passes.study import Comparison, Study
from liftmart.spec.analyses import EventSpec
from liftmart.tables import survey
from liftmart.tables.layout import Layout
from liftmart.tables.roles import is_named
from liftmart.tables.segments import segment_columns
from liftmart.text import ATTRIBUTE, plain_name

WINDOW_COUNTS = ["window_orders", "window_lines"]
PAST_ACTIVITY = ["spend_lookback", "orders_lookback", "lines_lookback", "orders_30d"]
ARMS = ["is_active", "taken", "ineligible", "acted_on", "own_lines", "sales"]
MAX_CATEGORY_FEATURES = 2_000
MIN_LATER_DATES = 10  # fewer are slips


@dataclass(frozen=True)
class EventTables:
    """One period of one run: the real one, or its placebo."""

    spec: EventSpec
    attribute_types: dict[str, str]
    attributes_are_dated: bool  # then a date after as_of, such as a renewal, was known in advance
    predicted: list[DataFrame]  # customer_id, and the columns of a predicted attribute
    cohort: DataFrame
    features: DataFrame
    outcomes: DataFrame

    def _attributes(self) -> list[Column]:
        return [
            F.col("attributes")[name].try_cast(kind).alias(ATTRIBUTE + name)
            for name, kind in sorted(self.attribute_types.items())
        ]

    def _with_predicted(self, frame: DataFrame) -> SparkTable:
        for columns in self.predicted:
            named = columns.toDF("customer_id", *(ATTRIBUTE + name for name in columns.columns[1:]))
            frame = frame.join(named, "customer_id", "left")
        return SparkTable(frame)

    def attributes(self, with_features: bool = False) -> SparkTable:
        kept = ["customer_id", *(["features"] if with_features else [])]
        return self._with_predicted(self.features.select(*kept, *self._attributes()))

    def carried(self) -> dict[int, dict[str, float]]:
        """By action, and -1 for everyone: later payments on orders from the action window."""
        some = self.outcomes.where(F.size("carried") > 0).select("customer_id", "carried")
        if some.isEmpty():
            return {}
        rows = some.join(self.cohort, "customer_id").select(
            F.explode(F.array_append("taken", -1)).alias("action"), F.explode("carried")
        )
        totals: dict[int, dict[str, float]] = defaultdict(dict)
        for action, outcome, total in rows.groupBy("action", "key").sum("value").collect():
            totals[action][outcome] = round(total or 0.0, 6)
        return totals

    def units(self) -> SparkTable:
        outcomes = [
            F.coalesce(F.col("outcomes")[name], F.lit(0.0)).alias(name)
            for name in outcome_names(self.spec)
        ]
        joined = self.cohort.join(self.features, "customer_id").join(
            self.outcomes, "customer_id", "left"
        )
        kept = ["customer_id", "features", *ARMS, *WINDOW_COUNTS]
        return self._with_predicted(joined.select(*kept, *outcomes, *self._attributes()))


def event_layout(tables: EventTables, actions: list[Row], logs: Logs) -> Layout:
    spec, table, window = tables.spec, tables.attributes(), logs.window
    if not actions:
        raise SpecError(
            'actions: no value has as many takers as "*" asks for. Lower min_customers.'
        )
    if len(actions) > MAX_ACTIONS:
        raise SpecError(
            f"actions: there are more than the limit of {MAX_ACTIONS:,}. Raise min_customers."
        )
    n_rows = table.frame.count()
    cluster = (
        table.resolve(ATTRIBUTE + spec.cluster_column, "cluster_column")
        if spec.cluster_column
        else None
    )
    if cluster:
        survey.check_cluster_sizes(table, cluster, n_rows)
    names = [name for name in table.types if name not in ("customer_id", cluster)]
    undated = _undated(tables)
    later = _dated_later(table, [name for name in names if name in undated], window["as_of"])
    names = [name for name in names if name not in later]
    features = survey.survey_features(table, names, n_rows)
    dense = features.names
    sparse = _sparse_keys(tables.features, MAX_FEATURES - len(dense) - len(WINDOW_COUNTS))
    survey.check_feature_count(len(dense) + len(sparse) + len(WINDOW_COUNTS))
    is_placebo = window["period"] == "placebo"
    own = [name for name in names if name.removeprefix(ATTRIBUTE) in tables.attribute_types]
    chosen = own[:MAX_SEGMENTS]
    if spec.segments is not None and not is_placebo:
        chosen = [table.resolve(ATTRIBUTE + name, "segments") for name in spec.segments]
        for name in set(chosen) & set(later):
            raise SpecError(f"segments: {name.removeprefix(ATTRIBUTE)!r} has dates from as_of on.")
    segments = segment_columns(table, [] if is_placebo else chosen, n_rows, bool(spec.segments))

    outcomes = [
        logs.outcome(name, horizon, n_rows) for name, horizon in outcome_names(spec).items()
    ]
    comparisons: list[Comparison] = []
    arms: list[tuple[int, int]] = []
    carried = {} if is_placebo else tables.carried()
    for action in actions:
        headline = Comparison(
            action=action["action"],
            outcomes=list(range(len(outcomes))),
            population=action["comparison"],
            pacing=None if is_placebo else _pacing(action),
            is_default=action["is_default"],
            faults=[]
            if is_placebo
            else [*logs.faults_of_action(action, n_rows), *carried_over(action, n_rows, carried)],
        )
        comparisons.append(headline)
        if headline.population == "active" and not is_placebo:
            beside = {"population": "all", "headline": False, "pacing": None}
            comparisons.append(headline.model_copy(update=beside))
        arms += [(action["action_number"], 1)] * (len(comparisons) - len(arms))
    study = Study(
        keys=spec.model_keys().model_copy(update={"cluster_column": cluster}),
        n_rows=n_rows,
        features=[*dense, *sparse.values(), *WINDOW_COUNTS],
        outcomes=outcomes,
        comparisons=comparisons,
        segments=[
            s.model_copy(update={"name": s.name.removeprefix(ATTRIBUTE)}) for _, s in segments
        ],
        n_window_features=len(WINDOW_COUNTS),
        is_placebo=is_placebo,
        n_numbers=len(features.numbers),
        codes=features.codes(spec.is_auto),
        anchors=[name for name in PAST_ACTIVITY if name in sparse],
        unsettled=[
            column._replace(name=plain_name(column.name), is_undated=True)
            for column in features.columns
            if column.name in undated
        ],
    )
    return Layout(
        study=study,
        id_column="customer_id",
        numbers=features.numbers,
        texts=features.texts,
        unused=[*later, *features.unused],
        window_days=spec.action_window_days * any(c.pacing for c in comparisons),
        sparse=list(sparse),
        window=WINDOW_COUNTS,
        segments=[column for column, _ in segments],
        arms=arms,
    )


def _pacing(action: Row) -> Literal["event", "purchase"] | None:
    """An event for which the spec names a comparison gets just that."""
    if action["is_purchase"]:
        return "purchase" if action["comparison"] == "active" else None
    return "event" if action["is_default"] else None


def _undated(tables: EventTables) -> set[str]:
    """The columns of customers that neither a valid_from nor the spec places before as_of."""
    if tables.attributes_are_dated:
        return set()
    own = [name for name in tables.attribute_types if not is_named(name, tables.spec.features)]
    return {ATTRIBUTE + name for name in own}


def _dated_later(table: SparkTable, names: list[str], as_of: date) -> list[str]:
    """Columns such as the day of the last order, or of joining, which give the future away."""
    times = [name for name in names if table.is_time(name) or table.is_text(name)]
    first_day = (as_of - date(1970, 1, 1)).days
    found = table.aggregate([F.count_if(table.days(name) >= first_day) for name in times])
    return [name for name, count in zip(times, found, strict=True) if count >= MIN_LATER_DATES]


def _sparse_keys(features: DataFrame, room: int) -> dict[str, str]:
    """Every behavioural feature, then the categories and events that most customers have.

    Each comes with its name in the marts, which don't name what only a few customers did.
    """
    keys = features.select(F.explode(F.map_keys("features")).alias("key")).groupBy("key").count()
    optional = F.col("key").startswith("spend_in:") | F.col("key").startswith("events_")
    ranked = keys.withColumn("optional", optional).orderBy("optional", F.desc("count"), "key")
    rows = ranked.limit(MAX_FEATURES + 1).collect()
    needed = sum(not row["optional"] for row in rows)
    kept = rows[: max(needed, min(room, needed + MAX_CATEGORY_FEATURES))]
    shown = {row["key"]: row["key"] for row in kept}
    rare = [r["key"] for r in kept if r["optional"] and r["count"] < MIN_DESCRIBED_CUSTOMERS]
    shown |= {key: f"{key.partition(':')[0]}:(rare value {i})" for i, key in enumerate(rare, 1)}
    return dict(sorted(shown.items()))
