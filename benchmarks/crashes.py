"""Kills builds with SIGKILL, and checks that the marts show exactly the old run or the new one.

    python -m benchmarks.crashes build/crashes
    python -m benchmarks.crashes build/crashes --s3    # on S3, with the metastore in PostgreSQL

Each child process opens the warehouse that the last one was killed in, reports what the marts
show, and builds whichever of two specs they do not. It is killed, with its JVM, a moment after a
chosen step starts. Every other time it is killed alone, and a Spark that is kept warm must end by
itself. On a file system with under 2 GB free, one build has the disk filled instead.
"""

import json
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
from dbt.cli.main import dbtRunner

from liftmart.catalog.run_table import RunTable
from liftmart.cli.profile import dbt_options
from liftmart.cli.project import open_catalog
from liftmart.cli.scaffold import scaffold
from tests.platforms import machine, servers, tools

CUSTOMERS = """
    select id, x, took, x + 2 * took + randn(3) as spend
    from (select *, int(x + randn(2) > 1) as took from (select id, randn(1) as x from range(2000)))
"""
SPEC = {
    "analysis_name": "a",
    "table": "members",
    "id_column": "id",
    "target_column": "spend",
    "treatment_column": "took",
    "cross_fitting": {"repeats": 1},
}
STATE = """
    select 'att', run_id, count(*), max(n_treated) from att group by run_id
    union all select 'htt', run_id, count(*), count(distinct customer_id) from htt group by run_id
    union all select 'runs', run_id, count(*), 0 from runs where is_current group by run_id
"""
FULL_DISK = "liftmart_predictions"
SMALL_DISK_BYTES = 2_000_000_000
# A step, and the longest wait after it starts, in seconds.
KILL_POINTS = [
    ("liftmart_default_checks", 0.8),
    ("liftmart_stg_transactions", 0.2),
    ("liftmart_plan", 0.7),
    ("liftmart_plan", 1.4),
    ("liftmart_layouts", 1.0),
    ("liftmart_snapshots", 0.7),
    ("liftmart_unit_measures", 1.5),
    ("liftmart_gate", 0.4),
    ("liftmart_blocks", 0.7),
    ("liftmart_fits", 0.5),
    ("liftmart_predictions", 0.2),
    ("liftmart_effects", 0.2),
    ("liftmart_customer_effects", 0.2),
    ("liftmart_ledger", 0.2),
    ("writing the ledger", 0.0),
    ("writing the ledger", 0.01),
    ("registering the ledger", 0.0),
    ("registering the ledger", 0.03),
    ("registering the ledger", 0.15),
    ("liftmart_published", 0.1),
]


def _say(line: str) -> None:
    """In one write, or dbt's other thread could break into the line."""
    os.write(sys.stdout.fileno(), f"\n{line}\n".encode())


def _announce_steps(project: Path, fills_disk: bool) -> dbtRunner:
    add, alter = RunTable.add, RunTable._alter

    def announced(step: str, method: Any) -> Any:
        def call(table: RunTable, *arguments: object) -> None:
            if table.name == "liftmart_ledger":
                _say(step)
            method(table, *arguments)

        return call

    def on_event(event: Any) -> None:
        if event.info.name == "LogStartLine":
            _say(step := event.data.node_info.node_name)
            if fills_disk and step == FULL_DISK:
                with (project / "ballast").open("w") as ballast:
                    os.posix_fallocate(ballast.fileno(), 0, shutil.disk_usage(project).free)

    RunTable.add = announced("writing the ledger", add)
    RunTable._alter = announced("registering the ledger", alter)
    return dbtRunner(callbacks=[on_event])


def child(project: Path, mode: str) -> None:
    catalog, alpha = open_catalog(project, None), 0.2

    def report() -> None:
        _say("STATE" + json.dumps(sorted(catalog.spark.sql(STATE).collect())))

    if catalog.exists("att"):
        report()
        (shown,) = catalog.read("runs").where("is_current").collect()
        alpha = {0.2: 0.1, 0.1: 0.2}[json.loads(shown["spec"])["trimming"]["alpha"]]
    else:
        catalog.replace("members", catalog.spark.sql(CUSTOMERS))
    (project / "specs" / "a.json").write_text(json.dumps(SPEC | {"trimming": {"alpha": alpha}}))
    place = dbt_options(project, None)
    if not _announce_steps(project, mode == "full").invoke(["build", *place]).success:
        sys.exit(1)
    report()


def attempt(project: Path, point: str | None, wait: float = 0.0, alone: bool = False) -> list[Any]:
    """The states that the child reported. Without a point it must run to the end, and succeed."""
    command = [sys.executable, "-m", "benchmarks.crashes", str(project), str(point)]
    process, states = subprocess.Popen(command, stdout=subprocess.PIPE, text=True), []
    for line in process.stdout:
        if line.startswith("STATE"):
            states.append(json.loads(line.removeprefix("STATE")))
        if point == line.strip():
            time.sleep(wait)
            others = [] if alone else psutil.Process(process.pid).children(recursive=True)
            for victim in [process, *others]:
                with suppress(ProcessLookupError):
                    os.kill(victim.pid, signal.SIGKILL)
            break
    assert process.wait() == {None: 0, "full": 1}.get(point, -signal.SIGKILL), f"missed {point}"
    (project / "ballast").unlink(missing_ok=True)
    return states


def main(project: Path) -> None:
    scaffold(project)
    (first,), draws = attempt(project, None), random.Random(0)
    points = list(KILL_POINTS)
    if shutil.disk_usage(project).free < SMALL_DISK_BYTES:
        points.insert([step for step, _ in points].index(FULL_DISK), ("full", 0.0))
    seen = []
    for i, (point, wait) in enumerate(points):
        seen.append(attempt(project, point, draws.uniform(wait / 2, wait), alone=i % 2 == 0)[0])
        print(f"interrupted at {point}; before that the marts showed {seen[-1]}", flush=True)
    last, finished = attempt(project, None)
    whole = {json.dumps(state) for state in (first, last, finished)}
    assert len(whole) == 2 and len(finished) == 3
    for (point, _), before, after in zip(points, seen, [*seen[1:], last], strict=True):
        assert json.dumps(after) in whole, f"after {point} the marts showed {after}"
        print(f"{point:<28} the marts showed the {'old' if after == before else 'new'} run")


def on_s3(project: Path) -> None:
    with servers.s3() as store, servers.postgres() as database:
        os.environ.update(machine.variables(tools.NEWEST, "s3"))
        os.environ.update(servers.warehouse_variables(store, database))
        main(project)


if __name__ == "__main__":
    folder, words = Path(sys.argv[1]).resolve(), sys.argv[2:]
    if words and words != ["--s3"]:
        child(folder, *words)
    else:
        (on_s3 if words else main)(folder)
