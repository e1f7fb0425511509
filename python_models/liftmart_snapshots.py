from typing import Any

from pyspark.sql import SparkSession

from liftmart.engines.spark.frames import Output
from liftmart.warehouse.steps import packing


def model(dbt: Any, session: SparkSession) -> Output:
    plan, cohort = dbt.ref("liftmart_plan"), dbt.ref("liftmart_cohort")
    features, outcomes = dbt.ref("liftmart_features"), dbt.ref("liftmart_outcomes")
    windows = dbt.ref("liftmart_windows")
    units = packing.Units(dbt.this.schema, plan, windows, cohort, features, outcomes)
    layouts = dbt.ref("liftmart_layouts")
    return packing.snapshots(units, layouts)
