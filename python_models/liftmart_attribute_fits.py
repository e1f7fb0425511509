from typing import Any

from pyspark.sql import DataFrame, SparkSession

from liftmart.warehouse.steps.attributes import AttributeRun


def model(dbt: Any, session: SparkSession) -> DataFrame:
    plan = dbt.ref("liftmart_plan")
    families = dbt.ref("liftmart_token_families")
    return AttributeRun(dbt.this.schema, plan).fits(families)
