from typing import Any

from pyspark.sql import SparkSession

from liftmart.catalog.schema import Catalog
from liftmart.warehouse.verdict import verdict


def model(dbt: Any, session: SparkSession) -> None:
    # After the marts, so that its error skips none of them.
    dbt.ref("liftmart_htt")
    dbt.ref("liftmart_runs")
    plan, att = dbt.ref("liftmart_plan"), dbt.ref("liftmart_att")
    metrics, lateness = dbt.ref("liftmart_attribute_metrics"), dbt.ref("liftmart_lateness")
    lists = dbt.ref("liftmart_policy_value")
    return verdict(Catalog(session, dbt.this.schema), plan, att, lists, metrics, lateness)
