from typing import Any

from pyspark.sql import DataFrame, SparkSession

from liftmart.warehouse.steps.attributes import AttributeRun


def model(dbt: Any, session: SparkSession) -> DataFrame:
    plan = dbt.ref("liftmart_plan")
    fits = dbt.ref("liftmart_attribute_fits")
    return AttributeRun(dbt.this.schema, plan).predictions(fits)
