"""A retailer with four years of history and planted effects, generated on Spark at any size.

Customers join, shop at their own rate with heavy-tailed baskets, and churn. In January 2023 they
choose actions, more often the more they bought in 2022, so a naive comparison is far too high.
"""

from dataclasses import dataclass
from datetime import date
from typing import Any

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F

START, AS_OF, DAYS = date(2020, 3, 1), date(2023, 1, 1), 4 * 365
AS_OF_DAY = (AS_OF - START).days
WINDOW_DAYS = 30


def planted_effect(action: Column, spend: Column) -> Column:
    """In turn: no effect, the same for everyone, and one that grows with last year's spend."""
    return F.element_at(F.array(F.lit(0.0), F.lit(40.0), 10 + 0.15 * spend), action % 3 + 1)


def spec(repeats: int | None = None) -> dict[str, Any]:
    return {
        "analysis_name": "simulated_retailer",
        "as_of": AS_OF.isoformat(),
        "actions": [{"event": "*"}],
        "cross_fitting": {"repeats": repeats},
    }


@dataclass(frozen=True)
class Retailer:
    spark: SparkSession
    n_customers: int
    n_actions: int
    seed: int = 0
    orders_a_year: float = 5  # the median customer's
    n_categories: int = 12

    def _uniform(self, purpose: str, *keys: str) -> Column:
        """Hashes instead of rand(), so the data does not depend on the partitioning."""
        return (
            F.pmod(F.xxhash64(F.lit(self.seed), F.lit(purpose), "customer_id", *keys), F.lit(2**40))
            + 0.5
        ) / 2**40

    def _normal(self, purpose: str, *keys: str) -> Column:
        radius = F.sqrt(-2 * F.log(self._uniform(purpose + " radius", *keys)))
        return radius * F.cos(2 * F.pi() * self._uniform(purpose + " angle", *keys))

    def _time(self, day: Column) -> Column:
        return F.date_add(F.lit(START), day.cast("int")).cast("timestamp")

    def _people(self) -> DataFrame:
        joined = F.floor(self._uniform("joined") * AS_OF_DAY)
        return (
            self.spark.range(self.n_customers)
            .toDF("customer_id")
            .withColumns(
                {
                    "joined": joined,
                    "left": F.least(
                        F.lit(DAYS), joined + 1 + F.floor(-1500 * F.log(self._uniform("churn")))
                    ),
                    "orders_a_year": self.orders_a_year * F.exp(0.7 * self._normal("rate")),
                    "basket": 30 * F.exp(0.5 * self._normal("basket")),
                }
            )
        )

    def _orders(self) -> DataFrame:
        """What customers would buy with no action. The first order is on the day they join."""
        span = F.col("left") - F.col("joined")
        count = F.floor(span / 365 * F.col("orders_a_year") + self._uniform("count")).cast("int")
        orders = self._people().withColumn("n", F.explode(F.sequence(F.lit(0), count)))
        return orders.select(
            "customer_id",
            (F.col("joined") + F.floor(F.signum("n") * span * self._uniform("day", "n"))).alias(
                "day"
            ),
            F.round(F.col("basket") * F.exp(0.8 * self._normal("amount", "n")), 2).alias("amount"),
            F.concat(
                F.lit("category_"), F.floor(self.n_categories * self._uniform("category", "n") ** 2)
            ).alias("category"),
        )

    def takings(self) -> DataFrame:
        """Who took each action, and what it truly added to their spend."""
        last_year = F.col("day").between(AS_OF_DAY - 365, AS_OF_DAY - 1)
        history = (
            self._orders()
            .groupBy("customer_id")
            .agg(
                F.round(F.sum(F.when(last_year, F.col("amount")).otherwise(0)), 2).alias("spend"),
                F.count_if(last_year).alias("orders"),
            )
        )
        number = F.col("number")
        log_odds = -4.2 + 0.25 * (number % 4) + 0.25 * F.log1p("spend") + 0.3 * F.log1p("orders")
        offers = history.withColumn(
            "number", F.explode(F.sequence(F.lit(0), F.lit(self.n_actions - 1)))
        )
        return offers.where(self._uniform("takes", "number") < 1 / (1 + F.exp(-log_odds))).select(
            "customer_id",
            "number",
            F.format_string("offer_%02d", number).alias("action"),
            planted_effect(number, F.col("spend")).alias("effect"),
        )

    def tables(self) -> dict[str, DataFrame]:
        takings = self.takings()
        extra_orders = takings.where(F.col("effect") > 0).select(
            "customer_id",
            (AS_OF_DAY + WINDOW_DAYS + F.floor(365 * self._uniform("extra day", "number"))).alias(
                "day"
            ),
            F.round("effect", 2).alias("amount"),
            F.lit("category_0").alias("category"),
        )
        lines = self._orders().unionByName(extra_orders)
        acted_on = AS_OF_DAY + F.floor(WINDOW_DAYS * self._uniform("acted", "number"))
        region = F.element_at(
            F.lit(["north", "south", "west"]), (1 + 3 * self._uniform("region")).cast("int")
        )
        return {
            "transactions": lines.withColumn("occurred_at", self._time(F.col("day"))).drop("day"),
            "events": takings.select(
                "customer_id",
                self._time(acted_on).alias("occurred_at"),
                F.col("action").alias("event_name"),
            ),
            "customers": self._people().select(
                "customer_id",
                self._time(F.col("joined")).alias("valid_from"),
                region.alias("region"),
            ),
            "planted_effects": takings.drop("number"),
        }
