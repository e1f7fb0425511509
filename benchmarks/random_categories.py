"""First purchases in categories that were assigned at random, so that every true effect is 0.

    python -m benchmarks.random_categories build/random --online-retail online_retail.csv.gz

It runs the whole product, through dbt, on Complete Journey or on the Online Retail file.
"""

import argparse
import json
from pathlib import Path

from dbt.cli.main import dbtRunner
from pyspark.sql import functions as F

from examples.complete_journey.load import REQUESTS
from liftmart.cli.output import print_table
from liftmart.cli.project import open_catalog
from liftmart.cli.scaffold import scaffold
from liftmart.loading.load import load
from liftmart.loading.request import Request

ACTIONS = 100
RENAMES = {
    "CustomerID": "customer_id",
    "InvoiceDate": "occurred_at",
    "InvoiceNo": "order_id",
    "StockCode": "product_id",
}
COVERAGE = """
    select method, count(estimate) as intervals,
        count_if(0 between ci_low and ci_high) as cover_zero,
        avg(estimate) as mean_estimate, avg(n_treated) as mean_takers
    from att_by_method group by method order by method
"""
POOLED = "select * except (run_id, published_at) from negative_control_summary"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path)
    parser.add_argument("--online-retail", type=Path)
    parser.add_argument("--pooled", action="store_true", help="Every window, and made-up actions.")
    parser.add_argument("--repeats", type=int)
    args = parser.parse_args()
    project = args.project.resolve()
    request, as_of, share = REQUESTS[0], "2017-07-01", 1 / 1200
    if args.online_retail:
        request = Request(
            "transactions", args.online_retail, RENAMES, {"amount": "Quantity * UnitPrice"}
        )
        as_of, share = "2011-06-01", 1 / 300
    scaffold(project)
    catalog = open_catalog(project, None)
    load(catalog, request, append=False, scratch=project / "warehouse" / "scratch")
    draw = F.pmod(F.xxhash64("order_id", "product_id"), F.lit(round(1 / share)))
    catalog.replace(
        "transactions",
        catalog.read("transactions").withColumn(
            "category", F.when(draw < ACTIONS, draw).cast("string")
        ),
    )
    spec = {
        "analysis_name": "random",
        "as_of": as_of,
        "lookback_days": 180,
        "horizon_days": 150,
        "actions": [{"first_purchase_in": "*", "min_customers": 1}],
        "model_stages": [{"stage": "heterogeneity", "method": "none"}],
        "cross_fitting": {"repeats": args.repeats},
    }
    if args.pooled:
        spec = {
            "analysis_name": "random",
            "actions": [{"first_purchase_in": "0"}],
            "negative_controls": ACTIONS,
        }
    (project / "specs" / "random.json").write_text(json.dumps(spec))
    if (
        not dbtRunner()
        .invoke(
            [
                "run",
                "--select",
                "+liftmart_negative_control_summary" if args.pooled else "+liftmart_att_by_method",
                "--project-dir",
                str(project),
                "--profiles-dir",
                str(project),
            ]
        )
        .success
    ):
        raise SystemExit(1)
    print_table(catalog.spark.sql(POOLED if args.pooled else COVERAGE))


if __name__ == "__main__":
    main()
