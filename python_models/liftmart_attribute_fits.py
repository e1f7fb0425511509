from typing import Any

from pyspark.sql import SparkSession

from liftmart.engines.spark.frames import Output
from liftmart.warehouse.steps.attributes import AttributeRun


def model(dbt: Any, session: SparkSession) -> Output:
    plan = dbt.ref("liftmart_plan")
    families = dbt.ref("liftmart_token_families")
    return AttributeRun(dbt.this.schema, plan).fits(families)
