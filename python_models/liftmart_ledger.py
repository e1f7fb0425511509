from typing import Any

from pyspark.sql import SparkSession

from liftmart.catalog.schema import Catalog
from liftmart.engines.spark.frames import Output
from liftmart.warehouse import publishing


def model(dbt: Any, session: SparkSession) -> Output:
    dbt.ref("liftmart_customer_effects")
    dbt.ref("liftmart_model_reviews")
    dbt.ref("liftmart_targeting")
    dbt.ref("liftmart_gate")
    plan = dbt.ref("liftmart_plan")
    return publishing.new_events(Catalog(session, dbt.this.schema), plan)
