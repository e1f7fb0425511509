"""liftmart deletes what is its own and no longer wanted, and nothing else."""

import shutil
import stat

import pytest

from liftmart import storage
from liftmart.catalog.ownership import take_for_writing
from liftmart.catalog.run_table import RunTable
from liftmart.catalog.schema import OWNER_FILE, Catalog
from liftmart.errors import LiftmartError
from liftmart.session.folder import warehouse_folder
from liftmart.text import literal
from liftmart.warehouse import upkeep
from liftmart.warehouse.ledger import Ledger


@pytest.fixture
def project(new_project, request):
    project = new_project(f"owned_{abs(hash(request.node.name))}")
    project.liftmart("load", "people", project.write("people.csv", "customer_id\n1\n2\n"))
    return project


def versions(project):
    return list(storage.local_path(project.catalog.folder).glob("*.versions/*"))


def test_a_dropped_tables_rows_leave_the_disk_and_a_renamed_ones_stay(project):
    project.liftmart("sql", "alter table people rename to former")
    project.liftmart("load", "people", project.write("new.csv", "customer_id\n3\n"))
    project.liftmart("prune")
    assert project.rows("select count(*) from former") == [(2,)] and len(versions(project)) == 2
    project.liftmart("sql", "/* no longer needed */ DROP TABLE people")
    assert len(versions(project)) == 1
    project.rows("create or replace temp view of_this_session as select 1")
    project.rows("drop table former")  # as from a BI tool
    project.liftmart("prune")
    assert not versions(project)


def test_another_metastore_on_the_folder_is_refused_and_deletes_nothing_if_it_takes_over(
    project, spark, tmp_path
):
    RunTable(project.catalog, "liftmart_effects").ensure(spark.range(1).schema)
    RunTable(project.catalog, "liftmart_effects").add("theirs", spark.range(3))
    # To a second schema on the same folder, its files are as unknown as to a second metastore.
    spark.sql(
        f"create schema {project.catalog.schema}_2 location {literal(project.catalog.folder)}"
    )
    other = Catalog(spark, f"{project.catalog.schema}_2")
    with pytest.raises(LiftmartError, match="holds the tables of another project"):
        take_for_writing(other, tmp_path)

    storage.remove_file(f"{other.folder}/{OWNER_FILE}")
    take_for_writing(other, tmp_path)
    upkeep.remove_abandoned(other, Ledger(other), set())
    assert project.rows("select count(*) from people") == [(2,)]
    assert project.rows("select count(*) from liftmart_effects") == [(3,)]


def test_a_project_on_outside_storage_may_move_but_its_copy_may_not_write(project, tmp_path):
    (project.folder / "warehouse" / "metastore").mkdir()
    copy = shutil.copytree(project.folder, tmp_path / "copy")
    with pytest.raises(LiftmartError, match="another project"):
        take_for_writing(project.catalog, copy)
    shutil.rmtree(project.folder)
    take_for_writing(project.catalog, copy)
    assert project.rows("select count(*) from people") == [(2,)]


@pytest.mark.parametrize("metastore", ["lost", "restored from a backup"])
def test_a_metastore_that_missed_some_writes_deletes_none_of_them(project, spark, metastore):
    table = RunTable(project.catalog, "liftmart_effects")
    table.ensure(spark.range(1).schema)
    (backup,) = project.rows("select * from liftmart_owner")
    project.liftmart("load", "later", project.folder / "people.csv")
    table.add("later", spark.range(3))
    project.rows("drop table later")
    project.rows("alter table liftmart_effects drop partition (run_id = 'later')")
    project.rows("drop view liftmart_owner")
    if metastore != "lost":
        project.rows(f"create view liftmart_owner as select '{backup[0]}' a, '{backup[1]}' b")
    for _ in range(2):
        assert "later.versions" in project.liftmart("prune")
    assert len(versions(project)) == 2 and table.partitions() == {"later"}


def test_two_schemas_that_share_a_location_root_keep_each_others_files(project, spark, tmp_path):
    spark.sql(f"create schema {project.catalog.schema}_dev")
    for catalog in (project.catalog, Catalog(spark, f"{project.catalog.schema}_dev")):
        staged, path = (
            catalog.qualified(catalog.stage("t")),
            catalog.new_location("t", str(tmp_path)),
        )
        spark.range(3).write.saveAsTable(staged, "parquet", path=path)
        catalog.swap_in("t")
    assert project.rows("select count(*) from t") == [(3,)]


def test_recovery_takes_up_whole_steps_only(project, spark):
    def fail():
        raise LiftmartError("The input changed.")

    table = RunTable(project.catalog, "liftmart_effects")
    table.ensure(spark.range(1).schema)
    table.add("whole", spark.range(3))
    with pytest.raises(LiftmartError):
        table.add("unchecked", spark.range(3), fail)
    project.rows("drop table liftmart_effects")
    table.ensure(spark.range(1).schema)
    assert table.partitions() == {"whole"}


def test_only_its_owner_can_read_the_warehouse_even_an_old_one(tmp_path):
    (tmp_path / "warehouse").mkdir(0o755)
    assert stat.S_IMODE(warehouse_folder(tmp_path).stat().st_mode) == 0o700
