from typing import Any

from pyspark.sql import DataFrame, SparkSession

from liftmart.warehouse.steps.fitting import Packed


def model(dbt: Any, session: SparkSession) -> DataFrame:
    plan, layouts = dbt.ref("liftmart_plan"), dbt.ref("liftmart_layouts")
    blocks = dbt.ref("liftmart_blocks")
    run = Packed(dbt.this.schema, plan, layouts, blocks)
    fits = dbt.ref("liftmart_fits")
    return run.model_reviews(fits)
