"""A hash of a table's rows, so that an unchanged run is never repeated."""

import re

from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from liftmart import storage
from liftmart.engines.spark.table import SparkTable
from liftmart.release import digest

# `liftmart load` names each file after its source, its rows and its size, so that it need not be
# read again. The first releases left the size out.
LOADED_FILE = re.compile(
    r"loaded-(?P<source>[0-9a-f]{16})-(?P<rows>[0-9a-f]{16})(-(?P<size>[0-9]+))?\.parquet$"
)


def table_fingerprint(spark: SparkSession, relation: str) -> str:
    """Depends on the rows, not on their order or their files."""
    frame = spark.table(relation)
    loaded = [
        match
        if (match := LOADED_FILE.search(name)) and match["size"] in (None, str(size))
        else None
        for name, (size, _) in storage.stamps(frame.inputFiles()).items()
    ]
    if loaded and all(loaded) and spark.catalog.getTable(relation).tableType != "VIEW":
        rows: object = sum(int(match["rows"], 16) for match in loaded if match) % 2**64
    else:
        rows = tuple(
            frame.select(
                F.count("*"), F.sum(SparkTable(frame).content_hash().cast("decimal(38,0)"))
            ).collect()[0]
        )
    return digest(frame.dtypes, rows)
