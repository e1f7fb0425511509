from typing import Any

from pyspark.sql import DataFrame, SparkSession

from liftmart.catalog.schema import Catalog
from liftmart.warehouse import publishing


def model(dbt: Any, session: SparkSession) -> DataFrame:
    dbt.ref("liftmart_customer_effects")
    dbt.ref("liftmart_model_reviews")
    plan, gate = dbt.ref("liftmart_plan"), dbt.ref("liftmart_gate")
    return publishing.new_events(Catalog(session, dbt.this.schema), plan, gate)
