"""A retailer with four years of history and planted effects, generated on Spark at any size.

Customers join, shop at their own rate with heavy-tailed baskets, and churn. In January 2023 they
choose actions, more often the more they bought in 2022, so a naive comparison is far too high.
Earlier, campaigns are mailed in waves to those who bought lately.
"""

from dataclasses import dataclass
from datetime import date
from typing import Any

from pyspark.sql import Column, DataFrame, SparkSession, Window
from pyspark.sql import functions as F

START, AS_OF, DAYS = date(2020, 3, 1), date(2023, 1, 1), 4 * 365
AS_OF_DAY = (AS_OF - START).days
WINDOW_DAYS = 30
FIRST_WAVE_DAY, WAVES, DAYS_BETWEEN_WAVES, CAMPAIGN_WEEKS = 270, 7, 49, 12
CAMPAIGNS = ["lasting", "fading", "pull_forward"]
LINE_COLUMNS = ["customer_id", "day", "amount", "category"]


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


def campaign_spec() -> dict[str, Any]:
    return {
        "analysis_name": "campaigns",
        "horizon_days": 7 * CAMPAIGN_WEEKS,
        "as_of": {"until": "2022-01-01"},
        "actions": [{"event": "*", "outcome_starts": "action"}],
    }


@dataclass(frozen=True)
class Retailer:
    spark: SparkSession
    n_customers: int
    n_actions: int
    seed: int = 0
    orders_a_year: float = 5  # the median customer's
    n_categories: int = 12
    n_campaigns: int = 0
    n_windows: int = 1  # over which the offers are taken, ending with that of January 2023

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
            "n",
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
                F.min("day").alias("joined"),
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
            "joined",
            F.format_string("offer_%02d", number).alias("action"),
            planted_effect(number, F.col("spend")).alias("effect"),
        )

    def _mailings(self) -> DataFrame:
        """A customer gets each campaign once at most. Three campaigns share each wave's date."""
        numbers = F.explode(F.sequence(F.lit(0), F.lit(WAVES * self.n_campaigns - 1)))
        orders = self._orders().withColumn("slot", numbers)
        number, wave = F.col("slot") % self.n_campaigns, F.floor(F.col("slot") / self.n_campaigns)
        mailed = FIRST_WAVE_DAY + DAYS_BETWEEN_WAVES * wave + F.floor(number / 3)
        waves = orders.withColumns({"number": number, "mailed": mailed}).where("day < mailed")
        lately = F.count_if(F.col("day") >= F.col("mailed") - 90).alias("orders")
        history = waves.groupBy("customer_id", "slot", "number", "mailed").agg(lately)
        chosen = history.where(self._uniform("mailed", "slot") < 0.012 * (1 + F.col("orders")))
        kind = F.element_at(F.lit(CAMPAIGNS), (F.col("number") % 3 + 1).cast("int"))
        return (
            chosen.groupBy("customer_id", "number")
            .agg(F.min("mailed").alias("mailed"))
            .withColumns({"kind": kind, "action": F.format_string("%s_%02d", kind, "number")})
        )

    def _with_campaigns(self, lines: DataFrame) -> tuple[DataFrame, DataFrame, DataFrame]:
        """The lines, the mailings, and what each campaign added to each week after its mailing."""
        mailings, week = self._mailings().localCheckpoint(), F.col("week")
        weeks = mailings.withColumn(
            "week", F.explode(F.sequence(F.lit(0), F.lit(CAMPAIGN_WEEKS - 1)))
        )
        chance = F.when(F.col("kind") == "lasting", 0.05).when(
            F.col("kind") == "fading", 0.25 * F.pow(0.5, week)
        )
        extra = weeks.where(self._uniform("comes", "number", "week") < chance).withColumns(
            {
                "day": F.col("mailed")
                + 7 * week
                + F.floor(7 * self._uniform("on", "number", "week")),
                "amount": F.lit(35.0),
                "category": F.lit("category_0"),
            }
        )
        # Half the orders of weeks 2 to 7 come in weeks 0 and 1 instead.
        pulled = (
            lines.join(mailings.where("kind = 'pull_forward'"), "customer_id")
            .where((F.col("day") - F.col("mailed")).between(14, 55))
            .where(self._uniform("pulled", "n") < 0.5)
            .withColumn(
                "rank", F.rank().over(Window.partitionBy("customer_id", "n").orderBy("number"))
            )
            .where("rank = 1")
        )
        moved = pulled.withColumn("day", F.col("mailed") + F.floor(14 * self._uniform("to", "n")))
        changes: list[Column | str] = [
            "action",
            F.floor((F.col("day") - F.col("mailed")) / 7).alias("week"),
            "amount",
        ]
        added = extra.select(changes).union(moved.select(changes))
        added = added.union(pulled.withColumn("amount", -F.col("amount")).select(changes))
        sizes = weeks.groupBy("action", "week").count()
        totals = added.groupBy("action", "week").agg(F.sum("amount").alias("total"))
        curves = sizes.join(totals, ["action", "week"], "left").selectExpr(
            "action", "week", "coalesce(total, 0) / count as effect"
        )
        kept, names = lines.join(pulled, ["customer_id", "n"], "anti"), LINE_COLUMNS
        return (
            kept.select(names).union(extra.select(names)).union(moved.select(names)),
            mailings,
            curves,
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
        first = F.greatest(
            F.lit(AS_OF_DAY - WINDOW_DAYS * (self.n_windows - 1)), F.col("joined") + 1
        )
        days = AS_OF_DAY + WINDOW_DAYS - first
        acted_on = first + F.floor(days * self._uniform("acted", "number"))
        acts = takings.select("customer_id", acted_on.alias("day"), "action")
        lines, planted = self._orders(), {"planted_effects": takings.drop("number", "joined")}
        if self.n_campaigns:
            lines, mailings, planted["planted_curves"] = self._with_campaigns(lines)
            acts = acts.union(mailings.select("customer_id", "mailed", "action"))
        lines = lines.select(LINE_COLUMNS).unionByName(extra_orders)
        region = F.element_at(
            F.lit(["north", "south", "west"]), (1 + 3 * self._uniform("region")).cast("int")
        )
        return {
            "transactions": lines.withColumn("occurred_at", self._time(F.col("day"))).drop("day"),
            "events": acts.select(
                "customer_id",
                self._time(F.col("day")).alias("occurred_at"),
                F.col("action").alias("event_name"),
            ),
            "customers": self._people().select(
                "customer_id",
                self._time(F.col("joined")).alias("valid_from"),
                region.alias("region"),
            ),
            **planted,
        }
