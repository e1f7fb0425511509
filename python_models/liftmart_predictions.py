from typing import Any

from pyspark.sql import SparkSession

from liftmart.engines.spark.frames import Output
from liftmart.warehouse.steps.fitting import Packed


def model(dbt: Any, session: SparkSession) -> Output:
    plan, layouts = dbt.ref("liftmart_plan"), dbt.ref("liftmart_layouts")
    blocks = dbt.ref("liftmart_blocks")
    run = Packed(dbt.this.schema, plan, layouts, blocks)
    fits = dbt.ref("liftmart_fits")
    return run.predictions(fits)
