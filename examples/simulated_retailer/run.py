"""Simulates a retailer, builds it with dbt, and shows the planted effects beside the estimates.

python -m examples.simulated_retailer.run build/retailer --customers 100000
"""

import argparse
import json
from pathlib import Path

from dbt.cli.main import dbtRunner

from examples.simulated_retailer.simulate import Retailer, campaign_spec, spec
from liftmart.cli.output import print_table
from liftmart.cli.project import open_catalog
from liftmart.cli.scaffold import scaffold

COMPARISON = Path(__file__).with_name("beside_the_truth.sql")
CURVES = Path(__file__).with_name("curves_beside_the_truth.sql")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path)
    parser.add_argument("--customers", type=int, default=30_000)
    parser.add_argument("--actions", type=int, default=12)
    parser.add_argument("--campaigns", type=int, default=3)
    parser.add_argument("--repeats", type=int)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    project = args.project.resolve()
    scaffold(project)
    (project / "specs" / "retailer.json").write_text(json.dumps(spec(args.repeats), indent=2))
    (project / "specs" / "campaigns.json").write_text(json.dumps(campaign_spec(), indent=2))
    catalog = open_catalog(project, None)
    shop = Retailer(
        catalog.spark, args.customers, args.actions, args.seed, n_campaigns=args.campaigns
    )
    for name, frame in shop.tables().items():
        catalog.replace(name, frame)
    if (
        not dbtRunner()
        .invoke(["build", "--project-dir", str(project), "--profiles-dir", str(project)])
        .success
    ):
        raise SystemExit(1)
    results = catalog.spark.sql(COMPARISON.read_text()).cache()
    print_table(results)
    covered, naive = (results.where(column).count() for column in ("covers", "naive_covers"))
    print(
        f"\nOf {results.count()} intervals, {covered} cover the planted effect; {naive}"
        " naive ones do.\n"
    )
    print_table(curves := catalog.spark.sql(CURVES.read_text()).cache())
    covered, bands = (curves.where(column).count() for column in ("covers", "band_covers"))
    print(
        f"\nOf {curves.count()} campaigns, {covered} intervals and {bands} bands cover the truth."
    )


if __name__ == "__main__":
    main()
