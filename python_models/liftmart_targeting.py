from typing import Any

from pyspark.sql import SparkSession

from liftmart.engines.spark.frames import Output
from liftmart.warehouse.steps.fitting import Packed


def model(dbt: Any, session: SparkSession) -> Output:
    plan, layouts = dbt.ref("liftmart_plan"), dbt.ref("liftmart_layouts")
    blocks = dbt.ref("liftmart_blocks")
    run = Packed(dbt.this.schema, plan, layouts, blocks)
    fits, predictions = dbt.ref("liftmart_fits"), dbt.ref("liftmart_predictions")
    effects = dbt.ref("liftmart_effects")
    return run.targeting(fits, predictions, effects)
