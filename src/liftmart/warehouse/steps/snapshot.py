"""A small sample of a run's numeric features, which the consistency checks compare between runs."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from liftmart.engines.spark.table import SparkTable
from liftmart.tables.layout import Layout

SNAPSHOT_SCHEMA = "feature string, value double"
SNAPSHOT_ROWS = 10_000
SNAPSHOT_FEATURES = 25


def snapshot(table: SparkTable, layout: Layout) -> DataFrame:
    values = {number.name: table.finite(number.name) for number in layout.numbers}
    values |= {key: F.col("features")[key] for key in layout.sparse if ":" not in key}
    names = sorted(values, key=lambda name: ("score" not in name.lower(), name))[:SNAPSHOT_FEATURES]
    # Hashing the id draws the same customers in each run, so sampling is not mistaken for drift.
    rank = F.xxhash64(table.text(layout.id_column)) if layout.id_column else table.content_hash()
    sample = table.frame.where(F.pmod(rank, F.lit(1 + layout.study.n_rows // SNAPSHOT_ROWS)) == 0)
    pairs = [F.struct(F.lit(name).alias("feature"), values[name].alias("value")) for name in names]
    return sample.select(F.inline(F.array(*pairs).cast(f"array<struct<{SNAPSHOT_SCHEMA}>>")))
