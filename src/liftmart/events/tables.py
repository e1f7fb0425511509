"""What the SQL models built for one period of one run, and the few facts that its layout needs."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from liftmart.engines.spark.table import SparkTable
from liftmart.engines.spark.versions import try_cast
from liftmart.findings import Row
from liftmart.spec.events import EventSpec
from liftmart.tables import cohort
from liftmart.text import ATTRIBUTE

KEY = ["window_number", "customer_id"]
WINDOW_COUNTS = ["window_orders", "window_lines"]
EVERYONE = -1  # in place of an action's number


@dataclass(frozen=True)
class EventTables:
    """The real period, or its placebo."""

    spec: EventSpec
    attribute_types: dict[str, str]
    attributes_are_dated: bool  # then a date after as_of, such as a renewal, was known in advance
    predicted: list[DataFrame]  # customer_id, and the columns of a predicted attribute
    cohort: DataFrame
    features: DataFrame
    outcomes: DataFrame

    def _attributes(self) -> list[Column]:
        return [
            try_cast(F.col("attributes")[name], kind).alias(ATTRIBUTE + name)
            for name, kind in sorted(self.attribute_types.items())
        ]

    def _with_predicted(self, frame: DataFrame) -> SparkTable:
        for columns in self.predicted:
            named = columns.toDF("customer_id", *(ATTRIBUTE + name for name in columns.columns[1:]))
            frame = frame.join(named, "customer_id", "left")
        return SparkTable(frame)

    def described(self) -> SparkTable:
        """The first window's features and attributes, which new windows leave as they were."""
        return self._with_predicted(
            self.features.where("window_number = 0").select(
                "customer_id", "features", *self._attributes()
            )
        )

    def customers(self, is_pooled: bool) -> SparkTable:
        """Their attributes, with one row for each version, in however many windows it is."""
        rows = self.features.select("customer_id", *self._attributes())
        return self._with_predicted(rows.distinct() if is_pooled else rows)

    def units(self) -> SparkTable:
        joined = self.cohort.join(self.features, KEY).join(self.outcomes, KEY, "left")
        kept = ["customer_id", "features", "outcomes", *cohort.COLUMNS, *WINDOW_COUNTS]
        return self._with_predicted(joined.select(*kept, *self._attributes()))

    @cached_property
    def by_window(self) -> dict[int, Row]:
        rows = self.cohort.groupBy("window_number").agg(
            F.count("*").alias("n_rows"),
            F.count_if("is_control").alias("n_controls"),
            F.max("control_share").alias("control_share"),
        )
        return {row["window_number"]: row.asDict() for row in rows.collect()}

    def n_customers(self, window: int) -> float:
        """Before any were left out by sampling."""
        seen = self.by_window.get(window)
        return max(seen["n_controls"] / seen["control_share"], 1) if seen else 1.0

    def carried(self) -> dict[int, dict[str, float]]:
        """By action, and for all controls: later payments on orders from the action window."""
        some = self.outcomes.where(F.size("carried") > 0).select(*KEY, "carried")
        if some.isEmpty():
            return {}
        among = F.when(F.col("is_control"), F.array_append("taken", EVERYONE))
        rows = some.join(self.cohort, KEY).select(
            F.explode(F.coalesce(among, "taken")).alias("action"), F.explode("carried")
        )
        totals: dict[int, dict[str, float]] = defaultdict(dict)
        for action, outcome, total in rows.groupBy("action", "key").sum("value").collect():
            totals[action][outcome] = round(total or 0.0, 6)
        return totals

    def taken_together(self, windows: list[int]) -> dict[tuple[int, int], int]:
        """For each pair of actions, how many took both in one of these windows."""
        rows = self.cohort.where(F.col("window_number").isin(windows) & (F.size("taken") > 1))
        pairs = rows.select(F.explode("taken").alias("one"), F.explode("taken").alias("other"))
        return {
            (one, other): n for one, other, n in pairs.groupBy("one", "other").count().collect()
        }

    def unseen(self) -> set[str]:
        """The categories and events that no outcome window has. They may be misspelt."""
        named = {m.counted for m in self.spec.measures if not (m.table or m.is_own)}
        if not named:
            return named
        keys = self.outcomes.select(F.explode(F.map_keys("outcomes")).alias("key")).distinct()
        return named - {key.rpartition("_")[0] for (key,) in keys.collect()}
