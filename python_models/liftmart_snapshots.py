from typing import Any

from pyspark.sql import DataFrame, SparkSession

from liftmart.warehouse import run_steps


def model(dbt: Any, session: SparkSession) -> DataFrame:
    plan, cohort = dbt.ref("liftmart_plan"), dbt.ref("liftmart_cohort")
    features, outcomes = dbt.ref("liftmart_features"), dbt.ref("liftmart_outcomes")
    units = run_steps.Units(dbt.this.schema, plan, cohort, features, outcomes)
    layouts = dbt.ref("liftmart_layouts")
    return run_steps.snapshots(units, layouts)
