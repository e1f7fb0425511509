"""From the staged raw tables to each customer's set of tokens, hashed to 64 bits."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, timedelta

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from liftmart.attributes.families import Family
from liftmart.attributes.token_sets import token_sets

UNSPACED = r"\p{IsHan}\p{IsHiragana}\p{IsKatakana}\u30FC"
PIECES = (
    rf"([\p{{L}}\p{{M}}\p{{N}}&&[^{UNSPACED}]]+)",
    # Chinese and Japanese have no spaces, so each character and each pair of them is a token.
    rf"([{UNSPACED}])",
    rf"(?=([{UNSPACED}]{{2}}))",
)


def split_text(text: Column) -> Column:
    """The whole of it, and its words."""
    lower = F.lower(text)
    return F.concat(F.array(lower), *(F.regexp_extract_all(lower, F.lit(p)) for p in PIECES))


@dataclass(frozen=True)
class TokenSource:
    staged: Mapping[str, DataFrame]
    as_of: date
    lookback_days: int

    def _log(self, name: str) -> DataFrame:
        return self.staged[name].where(F.col("is_usable") & (F.col("occurred_on") < self.as_of))

    def _customers(self) -> DataFrame:
        known = F.coalesce(F.to_date("valid_from") < self.as_of, F.lit(True))
        return self.staged["customers"].where(F.col("customer_id").isNotNull() & known)

    def _tokens(self, family: Family) -> DataFrame:
        key = family.column.lower()
        if family.source != "customers":
            start = self.as_of - timedelta(self.lookback_days)
            lines = self._log(family.source).where(F.col("occurred_on") >= start)
            # A column that staging has by name costs less than the same one from its map.
            named = key in ("category", "product_id", "event_name") and key in lines.columns
            value = F.col(key) if named else F.col("labels")[key]
            return lines.select("customer_id", value.alias("token"))
        recency = F.rank().over(Window.partitionBy("customer_id").orderBy(F.desc("valid_from")))
        in_force = self._customers().withColumn("recency", recency).where("recency = 1")
        tokens = F.coalesce(F.col("lists")[key], split_text(F.col("attributes")[family.column]))
        return in_force.select("customer_id", F.explode(tokens).alias("token"))

    def vectors(self, family: Family) -> DataFrame:
        if not family.source:
            tables = [self._log("transactions"), self._log("events"), self._customers()]
            first, second, third = (table.select("customer_id") for table in tables)
            everyone = first.union(second).union(third).distinct()
            return everyone.withColumn("tokens", F.array().cast("array<bigint>"))
        return token_sets(self._tokens(family))
