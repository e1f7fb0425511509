from typing import Any

from pyspark.sql import DataFrame, SparkSession

from liftmart.catalog.schema import Catalog
from liftmart.warehouse.plan import plan


def model(dbt: Any, session: SparkSession) -> DataFrame:
    inputs = dbt.ref("liftmart_inputs")
    return plan(Catalog(session, dbt.this.schema), inputs)
