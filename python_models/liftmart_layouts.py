from typing import Any

from pyspark.sql import SparkSession

from liftmart.engines.spark.frames import Output
from liftmart.warehouse.steps import packing


def model(dbt: Any, session: SparkSession) -> Output:
    dbt.ref("liftmart_attribute_predictions")
    plan, cohort = dbt.ref("liftmart_plan"), dbt.ref("liftmart_cohort")
    features, outcomes = dbt.ref("liftmart_features"), dbt.ref("liftmart_outcomes")
    windows = dbt.ref("liftmart_windows")
    units = packing.Units(dbt.this.schema, plan, windows, cohort, features, outcomes)
    actions = dbt.ref("liftmart_actions")
    days, population = dbt.ref("liftmart_days"), dbt.ref("liftmart_population")
    return packing.layouts(units, packing.EventModels(actions, days, population))
