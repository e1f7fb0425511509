from typing import Any

from pyspark.sql import SparkSession

from liftmart.catalog.schema import Catalog
from liftmart.engines.spark.frames import Output
from liftmart.warehouse.plan import plan


def model(dbt: Any, session: SparkSession) -> Output:
    inputs = dbt.ref("liftmart_inputs")
    return plan(Catalog(session, dbt.this.schema), inputs)
