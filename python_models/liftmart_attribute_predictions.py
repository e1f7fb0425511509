from typing import Any

from pyspark.sql import SparkSession

from liftmart.engines.spark.frames import Output
from liftmart.warehouse.steps.attributes import AttributeRun


def model(dbt: Any, session: SparkSession) -> Output:
    plan = dbt.ref("liftmart_plan")
    fits = dbt.ref("liftmart_attribute_fits")
    return AttributeRun(dbt.this.schema, plan).predictions(fits)
