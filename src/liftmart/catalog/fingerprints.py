"""A hash of a table's rows, so that an unchanged run is never repeated."""

import re

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from liftmart import storage
from liftmart.catalog.schema import Catalog
from liftmart.engines.spark.table import SparkTable
from liftmart.release import code_version, digest

# `liftmart load` names each file after its source, its rows and its size, so that it need not be
# read again. The first releases left the size out.
LOADED_FILE = re.compile(
    r"loaded-(?P<source>[0-9a-f]{16})-(?P<rows>[0-9a-f]{16})(-(?P<size>[0-9]+))?\.parquet$"
)
REMEMBERED = "liftmart.fingerprints"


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
        return digest(frame.dtypes, sum(int(m["rows"], 16) for m in loaded if m) % 2**64)
    return _scanned(frame)


def _scanned(frame: DataFrame) -> str:
    hashes = SparkTable(frame).content_hash().cast("decimal(38,0)")
    return digest(frame.dtypes, tuple(frame.select(F.count("*"), F.sum(hashes)).collect()[0]))


def version_fingerprint(catalog: Catalog, relation: str, frame: DataFrame, version: str) -> str:
    """Of a Delta or Iceberg table. The last one is remembered, so a version is scanned once."""
    folder, name = f"{catalog.folder}/{REMEMBERED}", digest(relation)
    key = digest(version, code_version(), catalog.spark.conf.get("spark.sql.session.timeZone"))
    known, _, fingerprint = (storage.read_text(f"{folder}/{name}") or "").partition(" ")
    if known != key:
        storage.write_text(folder, name, f"{key} {(fingerprint := _scanned(frame))}")
    return fingerprint
