"""Delta or Iceberg, whichever --platform names. test_suites.py runs this file."""

import json
import shutil
from pathlib import Path

import pytest
from deltalake import DeltaTable
from pyiceberg.table import StaticTable

import liftmart
from liftmart import storage
from liftmart.catalog.description import Description
from liftmart.errors import DataError
from tests.platforms.machine import MEMBERS, SPEC

LEDGER = ("run", "--select", "+liftmart_ledger", "+liftmart_att", "liftmart_runs")
# Deleted rows stay in the data files, and a renamed column keeps its old name there.
PROPERTIES = {
    "delta": "'delta.enableDeletionVectors' = true, 'delta.columnMapping.mode' = 'name'",
    "iceberg": "'write.delete.mode' = 'merge-on-read', 'write.update.mode' = 'merge-on-read'",
}


@pytest.fixture(scope="module")
def kind(pytestconfig):
    return pytestconfig.getoption("platform").partition(":")[0]


@pytest.fixture
def project(new_project, request):
    return new_project(request.node.name[5:30].strip("_"))


@pytest.fixture
def members(project, spark, kind):
    schema = ("lake." if kind == "iceberg" else "") + f"raw_{project.catalog.schema}"
    table = f"{schema}.members"
    for statement in (
        f"create schema {schema}",
        f"create table {table} using {kind} tblproperties ({PROPERTIES[kind]}) as {MEMBERS}",
        f"delete from {table} where id % 10 = 0",
        f"update {table} set spend = spend + 5 where took = 1 and id % 2 = 1",
    ):
        spark.sql(statement)
    project.write("specs/a.json", SPEC | {"table": table})
    return table


def folder_of(spark, table):
    return storage.local_path(Description.of(spark, table).location)


def version_of(spark, kind, table):
    if kind == "delta":
        return str(DeltaTable(folder_of(spark, table)).version())
    return str(
        StaticTable.from_metadata(str(folder_of(spark, table))).current_snapshot().snapshot_id
    )


def expected(spark, table):
    return liftmart.estimate(spark.table(table).toPandas(), SPEC).att["estimate"][0]


def build(project, *words, **hooks):
    done = project.dbt(*words or LEDGER, **hooks)
    assert done.success, done.output
    return project.rows("select estimate, input_versions from att join runs using (run_id)")[0]


def test_a_run_reads_one_version_and_knows_it_again(project, spark, kind, members, tmp_path):
    truth, version = expected(spark, members), version_of(spark, kind, members)

    def write_meanwhile(node):
        if node == "liftmart_layouts":
            spark.sql(f"update {members} set spend = spend + 100 where took = 1")

    estimate, versions = build(project, on_start=write_meanwhile)
    assert estimate == pytest.approx(truth, abs=1e-4)
    assert json.loads(versions) == {members: version}

    spark.sql(f"alter table {members} rename column x to past_spend")
    spark.sql(f"alter table {members} add column unused double")
    later = build(project)
    assert later.estimate == pytest.approx(expected(spark, members), abs=1e-4)
    assert later.estimate > truth + 90

    folder = folder_of(spark, members)
    for file in folder.rglob("*.parquet"):  # so that any scan would fail
        if "_delta_log" not in file.parts:
            file.write_text("not Parquet")
    assert build(project) == later


def test_a_view_that_changes_below_is_not_published(project, spark, kind, members):
    project.write("models/seen.sql", f"select * from {members}")
    project.write("specs/a.json", SPEC | {"table": "seen"})

    def delete_meanwhile(node):
        if node == "liftmart_blocks":
            spark.sql(f"delete from {members} where id % 10 = 1")

    assert "changed during the build" in project.dbt(*LEDGER, on_start=delete_meanwhile).output
    estimate, versions = build(project)
    assert estimate == pytest.approx(expected(spark, members), abs=1e-4)
    assert json.loads(versions) == {members: version_of(spark, kind, members)}


def test_load_takes_the_current_rows_of_a_folder(project, spark, members, tmp_path):
    spark.sql(f"alter table {members} rename column x to past_spend")
    spark.sql(f"alter table {members} add column day date")
    spark.sql(f"insert into {members} values (5000, 1, 0, 2, date '2024-02-29')")
    rows = sorted(spark.table(members).collect())
    moved = Path(shutil.move(folder_of(spark, members), tmp_path / "a copy"))
    project.liftmart("load", "copied", moved)
    assert sorted(project.rows("select * from copied")) == rows
    assert project.frame("select * from copied").columns[1] == "past_spend"
    inside = next(file for file in moved.rglob("*.parquet")).parent
    if inside != moved:
        with pytest.raises(DataError, match="Load the whole table"):
            project.liftmart("load", "part", inside)


def test_the_users_own_models_and_the_published_marts(project, spark, kind):
    def config(how, more=""):
        return f"{{{{ config(materialized='{how}', file_format='{kind}'{more}) }}}}\n"

    merge = config("incremental", ", incremental_strategy='merge', unique_key='id'")
    project.write("models/members.sql", config("table") + MEMBERS)
    project.write("models/plain.sql", "{{ config(materialized='table') }} select 1 as id")
    project.write(
        "models/merged.sql",
        merge + "select id, {{ var('n', 1) }} as n from range({{ var('n', 1) }}, 4)",
    )
    project.write(
        "models/by_python.py",
        f"def model(dbt, session):\n    dbt.config(materialized='table', file_format='{kind}')\n"
        "    return dbt.ref('merged')\n",
    )
    project.write(
        "snapshots/history.sql",
        f"{{% snapshot history %}}{{{{ config(file_format='{kind}', unique_key='id',"
        " strategy='check', check_cols=['n']) }}"
        " select * from {{ ref('merged') }} {% endsnapshot %}",
    )
    project.write("specs/a.json", SPEC)
    schema = ("lake." if kind == "iceberg" else "") + "dashboards"
    project.publish_to({"to": kind, "schema": schema, "marts": ["att", "htt", "runs"]})

    def outside(mart):
        folder = folder_of(spark, f"{schema}.{mart}")
        if kind == "delta":
            return DeltaTable(folder).to_pyarrow_table()
        return StaticTable.from_metadata(str(folder)).scan().to_arrow()

    estimate, _ = build(project, "build", "--exclude", "resource_type:test")
    assert outside("att")["estimate"].to_pylist() == [estimate]
    assert len(outside("htt")) == project.rows("select count(*) from htt")[0][0] > 400
    version = version_of(spark, kind, f"{schema}.att")

    project.write("models/plain.sql", config("table") + "select int(raise_error('no')) as id")
    assert not project.dbt("run", "--select", "plain").success
    assert project.rows("select * from plain") == [(1,)]
    project.write("models/plain.sql", config("table") + "select 2 as id")
    assert (
        build(project, "build", "--exclude", "resource_type:test", "--vars", "n: 2")[0] == estimate
    )
    assert version_of(spark, kind, f"{schema}.att") == version
    for table in ("merged", "by_python"):
        assert sorted(project.rows(f"select * from {table}")) == [(1, 1), (2, 2), (3, 2)]
    assert project.rows("select count(*) from history") == [(5,)]
    assert project.rows("select * from plain") == [(2,)]
    for table in ("members", "plain", "merged", "by_python"):
        assert project.catalog.describe(table).file_format == kind

    project.liftmart("withdraw", outside("att")["run_id"][0].as_py())
    assert len(outside("att")) == len(outside("htt")) == 0
