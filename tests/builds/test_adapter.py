"""Each fault of dbt-spark's session method that the sparkpy adapter mends."""

import shutil
from contextlib import suppress
from itertools import count
from pathlib import Path

import psutil
import pytest

from liftmart import storage
from liftmart.catalog.schema import Catalog

INCREMENTAL_PYTHON = """
def model(dbt, session):
    dbt.config(materialized="incremental", partition_by="day")
    return session.createDataFrame([(2 if dbt.is_incremental else 1, "x")], "day int, value string")
"""
OVERWRITE = """{{ config(materialized='incremental',
incremental_strategy='insert_overwrite', partition_by='day') }}
select 'x' as value, {{ 2 if is_incremental() else 1 }} as day"""
TABLE = "{{ config(materialized='table') }} select "
CONTRACT = """
models:
  - name: documented
    config: {contract: {enforced: true}, persist_docs: {columns: true}}
    columns:
      - {name: id, data_type: int, description: "The customer's id",
         constraints: [{type: not_null}]}
"""


@pytest.fixture(scope="module")
def built(new_project):
    project = new_project("adapter", with_package=False)
    project.write("seeds/people.csv", "id,name\n9007199254740993,O'Brien ${x} \\\n2,\n")
    project.write("models/by_day.py", INCREMENTAL_PYTHON)
    project.write("models/overwritten.sql", OVERWRITE)
    project.write("models/appended.sql", "{{ config(materialized='incremental') }} select 1 as id")
    project.write("models/cast_text.sql", TABLE + "cast('1' as int) as n")
    project.write("models/documented.sql", TABLE + "1 as id")
    project.write("models/documented.yml", CONTRACT)
    project.write("models/seen.sql", "select 1 as n")
    assert project.dbt("build").success

    # What a job that was killed while it appended leaves behind.
    folder = Path(storage.resolve(project.catalog.location("appended"))[1])
    leftover = folder / "_temporary" / "0" / "task_202401010000000000_0001_m_000000"
    leftover.mkdir(parents=True)
    shutil.copy(next(folder.glob("*.parquet")), leftover / "part-dead.parquet")
    project.write("models/cast_text.sql", TABLE + "cast('one' as int) as n")
    project.write("models/documented.sql", TABLE + "cast(null as int) as id")
    project.write("models/seen.sql", "select 2 as n, 3 as m")
    return project, project.dbt("build")


def test_seeds_keep_nulls_digits_and_quotes(built):
    assert built[0].rows("select * from people order by id") == [
        (2, None),
        (9007199254740993, "O'Brien ${x} \\"),
    ]


def test_an_incremental_python_model_is_partitioned_parquet(built):
    assert built[0].rows("show partitions by_day") == [("day=1",), ("day=2",)]
    assert ("Provider", "parquet", "") in built[0].rows("describe extended by_day")


def test_insert_overwrite_leaves_the_session_as_it_was(built, spark):
    assert built[0].rows("select day from overwritten order by day") == [(1,), (2,)]
    assert spark.conf.get("spark.sql.sources.partitionOverwriteMode").lower() == "static"


def test_an_append_ignores_a_killed_jobs_rows(built):
    assert built[0].rows("select count(*) from appended") == [(2,)]


def test_a_bad_cast_is_an_error_and_the_old_table_stays(built):
    assert "CAST_INVALID_INPUT" in built[1].messages["cast_text"]
    assert built[0].rows("select n from cast_text") == [(1,)]


def test_not_null_is_enforced_and_comments_are_kept(built):
    assert "is not_null, but has nulls" in built[1].messages["documented"]
    assert built[0].rows("select id from documented") == [(1,)]
    assert built[0].rows("describe documented") == [("id", "int", "The customer's id")]


def test_a_view_is_altered_in_place(built):
    assert built[0].rows("select * from seen") == [(2, 3)]
    assert "alter view" in next((built[0].folder / "target" / "run").rglob("seen.sql")).read_text()


def test_an_earlier_releases_killed_swap_is_undone(built):
    built[0].rows("alter table cast_text rename to cast_text__dbt_backup")
    built[0].catalog.recover()
    assert built[0].rows("select n from cast_text") == [(1,)]


@pytest.mark.parametrize("columns", ["id", "id, 1 as more"])
def test_a_swap_that_is_killed_at_any_statement_leaves_a_whole_table(built, monkeypatch, columns):
    catalog, change = built[0].catalog, Catalog.change
    for n_statements in count():
        catalog.replace("swapped", catalog.spark.range(2).coalesce(1))
        left = iter(range(n_statements))

        def until_killed(catalog, statement, left=left):
            next(left)
            change(catalog, statement)

        with monkeypatch.context() as patch, suppress(StopIteration):
            patch.setattr(Catalog, "change", until_killed)
            catalog.replace(
                "swapped", catalog.spark.sql(f"select {columns} from range(0, 3, 1, 1)")
            )
            break
        catalog.recover()
        catalog.stage("swapped")
        assert catalog.read("swapped").count() == (3 if n_statements > (columns != "id") else 2)
    assert n_statements > 1 and catalog.read("swapped").count() == 3


def test_embedded_spark_listens_on_loopback_only(built):
    processes = psutil.Process().children(recursive=True)
    listening = [
        c.laddr.ip for p in processes for c in p.net_connections() if c.status == psutil.CONN_LISTEN
    ]
    assert listening and set(listening) <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}


def test_tables_stay_inside_a_project_whose_path_has_a_space(built, home):
    assert Path(storage.resolve(built[0].catalog.location("people"))[1]).is_relative_to(home)
