"""The marts, copied to a real PostgreSQL after each build."""

import pandas as pd
import pytest

from liftmart.contracts import contracts
from liftmart.outlets import postgres as outlet
from tests.platforms.machine import MEMBERS, SPEC
from tests.platforms.servers import PASSWORD

pytestmark = pytest.mark.xdist_group("storage")
NAME = 'it\'s "a", b;\n\\N %s'
COPY = ("run", "--select", "+liftmart_copies")
SHOWN = 'select run_id from "My marts".att union select run_id from "My marts".htt'


@pytest.fixture
def place(postgres):
    url = postgres.url(name := postgres.new_database())
    with postgres.connect(name) as connection:
        yield {"to": "postgres", "url": url, "schema": "My marts"}, connection


@pytest.fixture
def project(new_project, spark, request):
    project = new_project(request.node.name[5:30].strip("_"))
    project.catalog.replace("members", spark.sql(MEMBERS))
    project.write("specs/a.json", SPEC | {"analysis_name": NAME})
    return project


def test_a_copy_is_all_or_nothing_and_follows_a_withdrawal(project, place, monkeypatch):
    settings, database = place
    project.publish_to(settings | {"marts": ["att", "htt"]})
    assert (done := project.dbt(*COPY)).success, done.output
    assert database.execute('select analysis_name from "My marts".att').fetchall() == [(NAME,)]
    database.execute('create view mine as select * from "My marts".att')
    (first,) = database.execute(SHOWN).fetchall()

    def fail_at_the_second(rows, real=outlet.batches):
        assert database.execute(SHOWN).fetchall() == [first]  # a reader does not wait, either
        if "customer_id" in rows.columns:
            raise OSError("The line went dead.")
        return real(rows)

    with monkeypatch.context() as patch, pytest.raises(Exception, match="The line went dead"):
        patch.setattr(outlet, "batches", fail_at_the_second)
        project.liftmart("withdraw", first[0])
    assert database.execute(SHOWN).fetchall() == [first]
    assert "Copied 2 of the marts" in project.liftmart("prune")
    assert database.execute(f"{SHOWN} union select run_id from mine").fetchall() == []
    assert "Copied" not in project.liftmart("prune")


def test_every_mart_arrives_as_it_is(project, place):
    settings, database = place
    project.publish_to(settings)
    project.write(
        "seeds/liftmart_action_costs.csv", "outcome,cost_per_taker,margin_rate\nspend,1,1\n"
    )
    assert (done := project.dbt("run")).success, done.output
    database.execute("set timezone = 'UTC'")
    for mart in contracts():
        project.liftmart(
            "sql", f"from {mart} select *", "--out", file := project.folder / "m.parquet"
        )
        ours = pd.read_parquet(file)
        theirs = pd.DataFrame(
            database.execute(f'select * from "My marts".{mart}').fetchall(), columns=ours.columns
        )
        texts = [
            sorted(
                map(
                    str,
                    frame.astype(ours.dtypes)
                    .astype(object)
                    .where(frame.notna(), None)
                    .values.tolist(),
                )
            )
            for frame in (ours, theirs)
        ]
        assert texts[0] == texts[1], mart


def test_another_warehouse_takes_the_copies_over_only_if_told_to(
    project, place, new_project, spark
):
    settings, database = place[0] | {"marts": ["att"]}, place[1]
    other = new_project("a_colleague")
    other.catalog.replace("members", spark.sql(MEMBERS))
    other.write("specs/a.json", SPEC)
    project.write("specs/wrong.json", SPEC | {"analysis_name": "wrong", "table": "absent"})
    for each in (project, other):
        each.publish_to(settings)
    assert "wrong: failed" in project.dbt(*COPY).output  # which holds back no other
    assert "another liftmart warehouse" in other.dbt(*COPY).output
    names = 'select analysis_name from "My marts".att'
    assert database.execute(names).fetchall() == [(NAME,)]
    other.publish_to(settings | {"take_over": True})
    other.liftmart("prune")
    assert database.execute(names).fetchall() == [("a",)]


def test_a_table_of_someone_elses_and_a_password_are_safe(project, place):
    settings, database = place
    database.execute('create schema "My marts"; create table "My marts".att as select 1 as n')
    urls = f"postgres//tester:{PASSWORD}@127.0.0.1", f"postgres://tester:a@{PASSWORD}@127.0.0.1"
    wrong = [settings | {"url": url} for url in urls]
    project.publish_to(*(one | {"marts": ["att"]} for one in (settings, *wrong)))
    done = project.dbt(*COPY)
    assert "did not publish" in done.output and "must have the form" in done.output
    assert not done.success and PASSWORD not in (project.folder / "logs" / "dbt.log").read_text()
    assert database.execute('select * from "My marts".att').fetchall() == [(1,)]
