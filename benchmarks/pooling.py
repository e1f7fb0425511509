"""How much pooling narrows the intervals on Complete Journey, for the same actions and horizon.

python -m benchmarks.pooling build/pooling

The single window is that of the earlier releases' demo. Its categories are then pooled.
"""

import argparse
import json
from pathlib import Path
from typing import Any

from dbt.cli.main import dbtRunner

from examples.complete_journey.load import REQUESTS
from liftmart.cli.output import print_table
from liftmart.cli.project import open_catalog
from liftmart.cli.scaffold import scaffold
from liftmart.loading.load import load
from liftmart.spec.actions import PURCHASE

COUPON = {"event": "coupon_redeemed", "occurrence": "any"}
WIDTHS = """
    select analysis_name, count(estimate) as results, median(ci_high - ci_low) as median_width,
        count_if(status != 'ok') as not_ok, collect_set(status_code) as codes
    from att group by analysis_name
"""


def build(project: Path, name: str, **keys: Any) -> None:
    (project / "specs" / f"{name}.json").write_text(json.dumps({"analysis_name": name} | keys))
    place = ["--project-dir", str(project), "--profiles-dir", str(project)]
    if not dbtRunner().invoke(["run", "--quiet", "--select", "+liftmart_att", *place]).success:
        raise SystemExit(1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path)
    parser.add_argument("--horizon", type=int, default=90)
    args = parser.parse_args()
    scaffold(project := args.project.resolve())
    catalog = open_catalog(project, None)
    for request in REQUESTS[:2]:
        load(catalog, request, append=False, scratch=project / "warehouse" / "scratch")
    popular = [COUPON, {"first_purchase_in": "*", "min_customers": 90}]
    one = {"as_of": "2017-07-01", "lookback_days": 180, "cross_fitting": {"repeats": 2}}
    build(project, "one_window", horizon_days=args.horizon, actions=popular, **one)
    names = catalog.spark.sql(f"select action from att where startswith(action, '{PURCHASE}')")
    same = [
        {"first_purchase_in": name.removeprefix(PURCHASE)} for (name,) in names.distinct().collect()
    ]
    build(project, "pooled", horizon_days=args.horizon, actions=[COUPON, *same])
    print_table(catalog.spark.sql(WIDTHS))


if __name__ == "__main__":
    main()
