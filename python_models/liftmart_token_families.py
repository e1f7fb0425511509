from typing import Any

from pyspark.sql import SparkSession

from liftmart.engines.spark.frames import Output
from liftmart.warehouse.steps.attributes import AttributeRun


def model(dbt: Any, session: SparkSession) -> Output:
    plan = dbt.ref("liftmart_plan")
    transactions, events = dbt.ref("liftmart_stg_transactions"), dbt.ref("liftmart_stg_events")
    customers = dbt.ref("liftmart_stg_customers")
    staged = {"transactions": transactions, "events": events, "customers": customers}
    return AttributeRun(dbt.this.schema, plan).families(staged)
