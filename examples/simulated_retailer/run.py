"""Simulates a retailer, builds it with dbt, and shows the planted effects beside the estimates.

python -m examples.simulated_retailer.run build/retailer --customers 100000
"""

import argparse
import json
from pathlib import Path

from dbt.cli.main import dbtRunner

from examples.simulated_retailer.simulate import Retailer, spec
from liftmart.cli.output import print_table
from liftmart.cli.project import open_catalog
from liftmart.cli.scaffold import scaffold

COMPARISON = Path(__file__).with_name("beside_the_truth.sql")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path)
    parser.add_argument("--customers", type=int, default=30_000)
    parser.add_argument("--actions", type=int, default=12)
    parser.add_argument("--repeats", type=int)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    project = args.project.resolve()
    scaffold(project)
    (project / "specs" / "retailer.json").write_text(json.dumps(spec(args.repeats), indent=2))
    catalog = open_catalog(project, None)
    for name, frame in (
        Retailer(catalog.spark, args.customers, args.actions, args.seed).tables().items()
    ):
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
        " naive ones do."
    )


if __name__ == "__main__":
    main()
