"""A project that the release with format version 1 built, with that release's own code."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from shell import ENVIRONMENT, Shell
from test_any_order import PEOPLE, SPEC

from liftmart.cli.scaffold import scaffold

RELEASE = "7bdeaac"
HISTORY = (
    "select run_id, estimate, std_error from att_history",
    "select run_id, customer_id, effect from htt_history",
    "select run_id, spec from runs",
    "select * from members",
)


@pytest.mark.slow
def test_it_opens_whole_its_withdrawn_run_stays_so_and_its_spoiled_run_goes(tmp_path):
    (old := tmp_path / "old").mkdir()
    archive = subprocess.check_output(["git", "archive", RELEASE], cwd=Path(__file__).parents[2])
    subprocess.run(["tar", "x", "-C", old], input=archive, check=True)
    (metadata := old / "src" / "liftmart-0.2.1.dist-info").mkdir()
    (metadata / "METADATA").write_text("Name: liftmart\nVersion: 0.2.1\n")
    package = old / "dbt_project.yml"  # it asked for the dbt of its day
    package.write_text(package.read_text().replace("<1.12.0", "<2.0.0"))
    project = tmp_path / "project"

    def before(program, *words):
        start = {
            "dbt": "dbt.cli.main import cli as run",
            "liftmart": "liftmart.cli.main import run",
        }
        return subprocess.check_output(
            [sys.executable, "-c", f"from {start[program]}; run()", *words],
            cwd=project if project.exists() else tmp_path,
            env=ENVIRONMENT | {"PYTHONPATH": os.fspath(old / "src")},
            text=True,
        )

    def write(name, **keys):
        (project / "specs" / f"{name}.json").write_text(
            json.dumps(SPEC | {"analysis_name": name} | keys)
        )

    before("liftmart", "init", "project")
    PEOPLE.to_csv(project / "people.csv", index=False)
    before("liftmart", "load", "members", "people.csv")
    twice = "select * from liftmart.members union all select * from liftmart.members"
    (project / "models" / "twice.sql").write_text(twice)
    write("kept")
    write("withdrawn", trimming={"alpha": 0.02})
    before("dbt", "build")
    query = "select run_id from runs where analysis_name = 'withdrawn'"
    before("liftmart", "withdraw", before("liftmart", "sql", query, "--csv").split()[1])
    write("spoiled", table="twice")
    before("dbt", "run", "--empty", "--select", "+liftmart_gate")
    before("dbt", "run")
    shown = "select analysis_name from att order by all"
    assert before("liftmart", "sql", shown, "--csv").split()[1:] == ["kept", "spoiled"]

    scaffold(project)
    shell = Shell(project, with_server=False)
    try:
        stored = {query: shell.rows(query) for query in HISTORY}
        assert all(stored.values())
        succeeded, said = shell.run("dbt", "build")
        assert not succeeded and "Duplicate ids" in said and "stays withdrawn" in said
        assert shell.rows(shown) == [["kept"]]
        for query, rows in stored.items():
            assert set(map(tuple, rows)) <= set(map(tuple, shell.rows(query)))
        # The old release did not balance its weights, so the new fit is close but not equal.
        kept = "select estimate, std_error from att_history where analysis_name = 'kept'"
        (first, error), (again, _) = (map(float, row) for row in shell.rows(kept))
        assert again == pytest.approx(first, abs=0.05 * error)
        assert not shell.rows("select * from action_details")

        more = PEOPLE[-1:].assign(customer_id=len(PEOPLE))
        pd.concat([PEOPLE[200:], more]).to_csv(project / "more.csv", index=False)
        assert (
            "Appended 1 rows" in shell.run("liftmart", "load", "members", "more.csv", "--append")[1]
        )
    finally:
        shell.close()
