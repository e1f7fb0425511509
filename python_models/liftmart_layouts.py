from typing import Any

from pyspark.sql import DataFrame, SparkSession

from liftmart.warehouse import run_steps


def model(dbt: Any, session: SparkSession) -> DataFrame:
    dbt.ref("liftmart_attribute_predictions")
    plan, cohort = dbt.ref("liftmart_plan"), dbt.ref("liftmart_cohort")
    features, outcomes = dbt.ref("liftmart_features"), dbt.ref("liftmart_outcomes")
    units = run_steps.Units(dbt.this.schema, plan, cohort, features, outcomes)
    windows, actions = dbt.ref("liftmart_windows"), dbt.ref("liftmart_actions")
    days, population = dbt.ref("liftmart_days"), dbt.ref("liftmart_population")
    return run_steps.layouts(units, run_steps.EventModels(windows, actions, days, population))
