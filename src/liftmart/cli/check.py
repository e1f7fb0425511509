"""`liftmart check`: a build as far as the packed customers. The next build carries on from it."""

from pathlib import Path

from dbt.cli.main import dbtRunner

from liftmart.catalog.run_table import RunTable
from liftmart.catalog.schema import Catalog
from liftmart.cli.output import print_table
from liftmart.cli.profile import dbt_options
from liftmart.cli.project import open_catalog
from liftmart.engines.spark.frames import local_frame
from liftmart.errors import LiftmartError
from liftmart.inference.cautions import too_few
from liftmart.learning.targets import has_enough_rows
from liftmart.passes.block import Block
from liftmart.warehouse.run_builder import failures
from liftmart.warehouse.stored_run import StoredRun

COUNTS = "action string, compared_with string, takers bigint, controls bigint, note string"


def check_specs(project: Path, target: str | None) -> None:
    place = dbt_options(project, target)
    print("Reading the data. The next dbt build carries on from this work.", flush=True)
    if not dbtRunner().invoke(["run", "--quiet", "--select", "+liftmart_blocks", *place]).success:
        raise LiftmartError("dbt could not prepare the data; its message is above.")
    catalog = open_catalog(project, target, marts=True)
    runs, errors, problems = catalog.read("liftmart_plan").collect(), failures(catalog), []
    gates = {row["run_id"]: row for row in catalog.read("liftmart_gate").collect()}
    packed = RunTable(catalog, "liftmart_blocks").partitions()
    for run in runs:
        run_id, gate = run["run_id"], gates.get(run["run_id"])
        label = run["analysis_name"] + (f" as of {run['as_of']}" if run["as_of"] else "")
        if reason := run["error"] or errors.get(run_id):
            problems.append(f"{label}: {reason}")
        elif gate and gate["is_blocked"]:
            problems.append(f"{label}: would be blocked. {gate['reason']}")
        elif gate:
            print(f"\n{label}: valid." + (f" Warnings: {gate['reason']}" if gate["reason"] else ""))
            if run_id in packed:
                _print_counts(catalog, run_id)
    if not runs:
        problems.append("There are no specs yet: put one JSON file for each analysis in specs/.")
    if problems:
        raise LiftmartError("\n".join(problems))


def _print_counts(catalog: Catalog, run_id: str) -> None:
    run = StoredRun(catalog, run_id)
    study, rows = run.layout.study, []
    sizes = run.blocks().without_features().total(Block.arm_sizes)
    for comparison, size in zip(study.comparisons, sizes, strict=True):
        if comparison.headline:
            controls, takers = map(int, size)
            note = None if has_enough_rows(size) else too_few(controls, takers).message
            rows.append((comparison.action, comparison.population, takers, controls, note))
    print_table(local_frame(catalog.spark, rows, COUNTS), limit=len(rows))
    if run.layout.treatments:
        print("Features:", ", ".join(run.layout.adjusted_for) or "none")
    for outcome in study.outcomes:
        if outcome.unavailable:
            print(f"{outcome.name} can't be estimated. {outcome.unavailable.sentences}")
