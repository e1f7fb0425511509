"""Publishes the marts as Delta or Iceberg tables. Each is replaced in one commit."""

from concurrent.futures import ThreadPoolExecutor

from liftmart.catalog.description import Description
from liftmart.catalog.schema import Catalog
from liftmart.errors import LiftmartError
from liftmart.outlets.settings import Outlet, Stamp
from liftmart.text import quoted

PROPERTY = "liftmart.published"
TABLES_AT_ONCE = 3


def publish(catalog: Catalog, outlet: Outlet, stamp: Stamp) -> int:
    """Returns how many tables were out of date."""
    spark, schema = catalog.spark, ".".join(map(quoted, outlet.schema_name.split(".")))
    if outlet.to not in (spark.conf.get("spark.sql.extensions", None) or "").lower():
        raise LiftmartError(
            f"This Spark is not set up for {outlet.to.title()}. Add its jar, extension and catalog"
            f" to the profile, as in liftmart's profiles/{outlet.to}/profiles.yml."
        )
    spark.sql(f"create schema if not exists {schema}")

    def is_due(mart: str) -> bool:
        if not spark.catalog.tableExists(table := f"{schema}.{mart}"):
            return True
        properties = Description.of(spark, table).details.get("Table Properties", "")
        return outlet.is_due(mart, properties, stamp)

    def write(mart: str, stamp: Stamp, where: str) -> None:
        catalog.change(
            f"create or replace table {schema}.{mart} using {outlet.to} tblproperties"
            f" ('{PROPERTY}' = '{stamp.label}') "
            f"as select * from {catalog.qualified(mart)} where {where}"
        )

    def replace(mart: str) -> None:
        # Delta makes no table in a folder that has files, such as a killed first write leaves.
        if outlet.to == "delta" and not spark.catalog.tableExists(f"{schema}.{mart}"):
            write(mart, stamp._replace(state=""), "false")
        write(mart, stamp, "true")

    due = list(filter(is_due, outlet.marts))
    with ThreadPoolExecutor(TABLES_AT_ONCE) as pool:
        return len(list(pool.map(replace, due)))
