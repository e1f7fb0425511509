"""A warehouse on S3 with its metastore in PostgreSQL. test_suites.py runs this file."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import psutil
import psycopg
import pytest

import liftmart
from benchmarks.customers import Shape
from liftmart import storage
from liftmart.catalog import leases
from liftmart.catalog.run_table import RunTable
from liftmart.errors import LiftmartError
from tests.platforms.machine import MEMBERS, SPEC

REFUSE_RENAMES = """
    create or replace function refuse() returns trigger language plpgsql
    as $$ begin raise exception 'This catalog does not rename tables.'; end $$;
    create or replace trigger no_renames before update on "TBLS" for each row
    when (old."TBL_NAME" != new."TBL_NAME") execute function refuse();
"""


@pytest.fixture
def project(new_project, request):
    yield new_project(request.node.name[5:30].strip("_"))
    leases.release_all()


def test_tables_are_replaced_where_the_metastore_refuses_to_rename(project, tmp_path):
    url = os.environ["LIFTMART_METASTORE_URL"].removeprefix("jdbc:")
    with psycopg.connect(url, user="tester", password=os.environ["DBT_ENV_SECRET_METASTORE"]) as db:
        db.execute(REFUSE_RENAMES)
    project.write(
        "models/parts.sql",
        "{{ config(materialized='table', partition_by='part') }}"
        " select 1 as n, {{ var('n') }} as part",
    )
    for n, text in enumerate(["id,a\n1,2\n", "id,a\n3,4\n", "id,b,c\n5,6,7\n"]):
        (tmp_path / "t.csv").write_text(text)
        project.liftmart("load", "t", tmp_path / "t.csv")
        assert project.rows("select int(id) from t") == [(2 * n + 1,)]
    for n in (1, 2):
        assert project.dbt("run", "--select", "parts", "--vars", f"n: {n}").success
        assert project.rows("select * from parts") == [(1, n)]
    versions = project.catalog.location("t").rpartition("/")[0]
    assert len(storage.children(versions)) == 1
    last = project.catalog.location("t")
    project.liftmart("sql", "drop table t")
    assert storage.children(last) == []


def test_tasks_read_a_large_table_and_its_blocks_themselves(project, tmp_path):
    file = Shape(220_000, 8, 1).table(tmp_path)
    spec = SPEC | {"target_column": "y", "treatment_column": "d0"}
    project.liftmart("load", "members", file)
    project.write("specs/a.json", spec)
    done = project.dbt("run")
    assert done.success, done.output
    here = liftmart.estimate(pd.read_parquet(file), spec).att.iloc[0]
    ((estimate,),) = project.rows("select estimate from att")
    assert estimate == pytest.approx(here["estimate"], abs=0.01 * here["std_error"])
    blocks = project.catalog.read("liftmart_blocks").inputFiles()
    assert any(name.endswith("/main-0.parquet") for name in blocks)


def test_no_password_is_on_a_command_line(spark):
    lines = [" ".join(one.cmdline()) for one in psutil.Process().children() if one.name() == "java"]
    assert any("ConnectionUserName" in line for line in lines)
    assert not any(os.environ["DBT_ENV_SECRET_METASTORE"] in line for line in lines)


def test_only_one_of_many_takes_a_lease(project, spark):
    rivals, start = (
        [leases.Lease(spark, project.catalog.schema) for _ in range(6)],
        threading.Barrier(6),
    )

    def race(lease):
        start.wait()
        return lease.try_to_take()

    for _ in range(3):
        with ThreadPoolExecutor(6) as pool:
            won = list(pool.map(race, rivals))
        assert sum(won) == 1
        rivals.pop(won.index(True)).release()
        rivals.append(leases.Lease(spark, project.catalog.schema))


def test_a_job_that_outlives_its_lease_adds_nothing(project, spark, monkeypatch):
    schema, table = project.catalog.schema, RunTable(project.catalog, "liftmart_step")
    rows = spark.sql(MEMBERS)
    leases.take(spark, schema, print)
    table.ensure(rows.schema)
    first = leases._held[schema]

    def be_overtaken():
        (late,) = table._attempts("run")
        with first._renewing, monkeypatch.context() as patch:
            patch.setattr(leases, "SILENT_SECONDS", 0)
            patch.setattr(leases, "_held", {})
            leases.take(spark, schema, print)
            patch.setattr(leases, "SILENT_SECONDS", 60)
            table.add("run", rows)
        rows.write.parquet(late, "append")
        first._renewed_at = 0

    with pytest.raises(LiftmartError, match="taken the warehouse over"):
        table.add("run", rows, be_overtaken)
    with pytest.raises(LiftmartError, match="taken the warehouse over"):
        table.drop({"run"})
    assert table.rows("run").frame.count() == len(table.rows("run").arrow()) == 2000
