from typing import Any

from pyspark.sql import SparkSession

from liftmart.engines.spark.frames import Output
from liftmart.warehouse.steps import calendar


def model(dbt: Any, session: SparkSession) -> Output:
    plan, days = dbt.ref("liftmart_plan"), dbt.ref("liftmart_days")
    events, measures = dbt.ref("liftmart_stg_events"), dbt.ref("liftmart_stg_measures")
    return calendar.windows(plan, days, events, measures)
