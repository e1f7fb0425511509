"""The tutorial and the recipes that use the logs, run as they are printed."""

import pytest

from examples.corner_shop import write_files
from tests.manual import assert_shows, page, saved_files, transcripts

pytestmark = pytest.mark.lengthy
TRUTH = {"joined": 54, "first_purchase_in:coffee": 27, "coupon_mailed": 15}


def test_each_command_works_and_the_planted_effects_are_found(new_project, monkeypatch):
    project, text = new_project("tutorial"), page("tutorial") + page("recipes")
    write_files(project.folder)
    monkeypatch.chdir(project.folder)
    # Saving them all first makes one build do. test_manual.py runs the specs for tables.
    for name, content in saved_files(text).items():
        if '"table"' not in content:
            project.write(name, content)
    for (_, *words), output in transcripts(text):
        if words[0] == "build":
            assert project.dbt("run").success
        elif words[0] == "sql" and ("mail_test" in words[1] or "next_mailing" in words[1]):
            project.liftmart(*words)
        elif words[0] == "sql":
            assert_shows(output, project.frame(words[1]).toArrow())
        else:
            said = project.liftmart(*words)
            assert said.split()[:3] == output.split()[:3]
    rows = project.rows("select * from att where estimate is not null")
    assert len(rows) == 6 and {row["status"] for row in rows} == {"ok"}
    for row in rows:
        assert abs(row["estimate"] - TRUTH.get(row["action"], 0)) < 3 * row["std_error"]
