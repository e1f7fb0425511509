"""liftmart sql --out."""

import csv
from datetime import UTC, date, datetime

import pyarrow.parquet as pq
import pytest
from openpyxl import load_workbook

from liftmart.errors import LiftmartError

QUERY = """
    select 9007199254740993 as id, -1.5d as effect, '=1+1' as `=name`, '007' as code, true as is_ok,
        date '2024-02-29' as day, timestamp '2024-03-31 02:30:00' as at, double('nan') as odd,
        string(null) as nothing, array('é') as list
"""


@pytest.fixture(scope="module")
def project(new_project):
    return new_project("result_files", with_package=False)


def test_a_workbook_keeps_numbers_as_numbers_and_text_as_text(project, tmp_path):
    project.liftmart("sql", QUERY, "--out", tmp_path / "a.XLSX")
    with (tmp_path / "a.XLSX").open("rb") as file:
        header, row = load_workbook(file).active.iter_rows()
    assert [cell.value for cell in row] == [
        *("9007199254740993", -1.5, "=1+1", "007", True),
        *(datetime(2024, 2, 29), datetime(2024, 3, 31, 2, 30), "nan", None, "[é]"),
    ]
    assert header[2].data_type == row[2].data_type == "s"


def test_parquet_keeps_types_and_order(project, tmp_path):
    project.liftmart("sql", QUERY, "--out", file := tmp_path / "a.parquet")
    (row,) = pq.read_table(file).to_pylist()
    assert (row["id"], row["day"], row["list"]) == (9007199254740993, date(2024, 2, 29), ["é"])
    assert row["at"] == datetime(2024, 3, 31, 2, 30, tzinfo=UTC)
    project.liftmart("sql", "select id from range(0, 30000, 1, 3) order by id desc", "--out", file)
    assert pq.read_table(file)["id"].to_pylist() == list(range(30000))[::-1]
    assert "Wrote 0 rows" in project.liftmart("sql", "select 1 as a where false", "--out", file)
    assert pq.read_table(file).column_names == ["a"]


def test_csv_is_safe_to_open_in_a_spreadsheet(project, tmp_path):
    file = tmp_path / "a.csv"
    assert "Wrote 1 row" in project.liftmart("sql", QUERY, "--out", file)
    (row,) = csv.DictReader(file.read_text("utf-8").splitlines())
    assert (row["'=name"], row["effect"], row["list"]) == ("'=1+1", "-1.5", "[é]")


@pytest.mark.parametrize(
    ("query", "name", "cause"),
    [
        ("select * from range(2000000)", "a.xlsx", "Excel holds 1,048,575 rows"),
        ("select repeat('a', 40000)", "a.xlsx", "characters a cell"),
        ("select 1 as a, 2 as a", "a.parquet", "Two columns are named 'a'"),
        ("select 1", "a.json", "ends in .csv"),
        ("drop table t", "a.csv", "a query that gives rows"),
    ],
)
def test_a_refusal_leaves_the_old_file(project, tmp_path, query, name, cause):
    (file := tmp_path / name).write_text("old")
    with pytest.raises(LiftmartError, match=cause):
        project.liftmart("sql", query, "--out", file)
    assert list(tmp_path.iterdir()) == [file] and file.read_text() == "old"
