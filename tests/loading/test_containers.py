"""Folders, archives, encodings and workbooks give the same rows, or a message that says why not."""

import bz2
import gzip
import lzma
import zipfile
from datetime import datetime

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from liftmart.errors import DataError
from liftmart.loading.small_tables import read_small_table
from liftmart.warehouse.seeds import COST_TYPES

TEXT = "customer_id,town,spend\n007,Málaga,10.25\nb,Köln,20\n"
ROWS = [["007", "Málaga", 10.25], ["b", "Köln", 20]]


def cells(rows):
    return rows.to_numpy().tolist()


def parquet(load, name, **columns):
    pq.write_table(pa.table(columns), load.write(name, ""))


def workbook(load, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(load.folder / "book.xlsx")
    return "book.xlsx"


@pytest.mark.parametrize(
    ("ending", "pack"),
    [
        ("gz", gzip.compress),
        ("bz2", bz2.compress),
        ("xz", lzma.compress),
        ("zst", lambda content: pa.compress(content, "zstd", asbytes=True)),
    ],
)
def test_a_compressed_file_in_a_folder_is_read(load, ending, pack):
    load.write("months/a.csv", "customer_id,town,spend\nc,Nîmes,1\n")
    load.write(f"months/b.csv.{ending}", pack(TEXT.encode()))
    load.write("months/README.txt", "These are the exports.")
    assert cells(load("people", "months"))[1:] == ROWS


def test_a_zip_is_a_folder_and_no_file_in_one_is_passed_over(load):
    with zipfile.ZipFile(load.folder / "export.zip", "w") as archive:
        archive.writestr("export/people.csv", TEXT)
        archive.writestr("__MACOSX/export/._people.csv", b"\0\5")
    assert cells(load("people", "export.zip")) == ROWS
    load.write("months/a.csv", TEXT)
    load.write("months/b.xls", b"\xd0\xcf")
    with pytest.raises(DataError, match=r"months/b\.xls is not a CSV"):
        load("people", "months")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_another_encoding_is_asked_for_by_name(load, encoding):
    file = load.write("people.csv", TEXT.encode(encoding))
    with pytest.raises(DataError, match="--encoding"):
        load("people", file)
    assert cells(load("people", file, "--encoding", encoding)) == ROWS


@pytest.mark.parametrize(
    ("log", "kind"),
    [
        ("_delta_log/0.json", "Delta"),
        ("metadata/v2.metadata.json", "Iceberg"),
        (".hoodie/1", "Hudi"),
    ],
)
def test_a_table_whose_log_says_which_rows_are_live_is_refused(load, log, kind):
    parquet(load, "lake/table/data/part-0.parquet", spend=[1])
    load.write(f"lake/table/{log}", "{}")
    for folder in ("lake", "lake/table", "lake/table/data"):
        with pytest.raises(DataError, match=kind):
            load("people", folder)


def test_only_folders_below_the_named_one_give_columns(load):
    for region in ("north%20east", "__HIVE_DEFAULT_PARTITION__"):
        load.write(f"tier=all/csv/region={region}/year=2024/a.csv", "tier\ngold\n")
        parquet(load, f"tier=all/parquet/region={region}/year=2024/a.parquet", tier=["gold"])
    for kind in ("csv", "parquet"):
        rows = load("people", f"tier=all/{kind}").sort_values("region")
        assert cells(rows) == [["gold", "north east", 2024], ["gold", None, 2024]]


def test_long_ids_stay_apart_where_another_file_has_floating_point_ones(load):
    parquet(load, "parts/a.parquet", customer_id=[2**60, 2**60 + 1], spend=[1, 2])
    parquet(load, "parts/b.parquet", customer_id=[7.0, float("nan")], spend=[0.5, 1.5])
    rows = load("people", "parts")
    stored = pq.read_table(load.folder / "tables" / "people")["customer_id"].to_pylist()
    assert set(stored) == {2**60, 2**60 + 1, 7, None} and rows["spend"].sum() == 5
    parquet(load, "parts/b.parquet", customer_id=[float(2**60)], spend=[1])
    with pytest.raises(DataError, match="lost their last digits"):
        load("people", "parts")


@pytest.mark.parametrize("unit", [1, 10**3, 10**6, 10**9, 1.0])
def test_epoch_times_in_parquet_are_times(load, unit):
    parquet(load, "a.parquet", customer_id=[1], occurred_at=[1_709_287_207 * unit], amount=["$2"])
    (row,) = cells(load("transactions", "a.parquet"))
    assert row == [1, pd.Timestamp("2024-03-01 10:00:07Z"), 2]


def test_a_workbook_is_read_like_csv_and_its_notes_are_not(load):
    rows = [["Sales"], [], ["Customer ID", "occurred_at", "amount"]]
    rows += [
        [17850, datetime(2024, 1, 2, 3, 4), 1.234],
        ["007", "2024-01-13", 2],
        ["Total", None, "=SUM(C4:C5)"],
    ]
    book = workbook(load, Notes=[["Exported by the till."]], Sales=rows)
    for options in ((), ("--decimal", ",")):
        assert cells(load("transactions", book, *options)) == [
            ["17850", pd.Timestamp("2024-01-02 03:04Z"), 1.234],
            ["007", pd.Timestamp("2024-01-13T00:00Z"), 2],
        ]


def test_each_of_several_sheets_is_named(load):
    book = workbook(load, **{year: [["who", "spend"], [year, 1]] for year in ("Y1", "Y2")})
    with pytest.raises(DataError, match=r"'Y1', 'Y2'.*--sheet"):
        load("people", book)
    load("people", book, "--sheet", "y1")
    assert sorted(load("people", book, "--sheet", "Y2", "--append")["who"]) == ["Y1", "Y2"]


@pytest.mark.parametrize(
    ("row", "words"),
    [
        (["a", "#DIV/0!"], "#DIV/0!"),
        (["a", "=1+1"], "cell C2 was saved without its result"),
        ([1234567890123450000, 1], "spreadsheet has rounded"),
    ],
)
def test_a_cell_that_has_lost_its_value_is_refused(load, row, words):
    book = workbook(load, Sales=[["occurred_at", "customer_id", "amount"], ["2024-01-02", *row]])
    with pytest.raises(DataError, match=words):
        load("transactions", book)


def test_a_seed_may_have_notes_but_no_misspelt_column(load):
    seed = load.write(
        "costs.csv", "action,fixed_cost,Owner,notes\njoined,5,finance,agreed in May\n"
    )
    (row,) = read_small_table(seed, COST_TYPES)
    assert (row["action"], row["fixed_cost"]) == ("joined", 5)
    for name in ("margin", "cost_per_takr"):
        with pytest.raises(DataError, match=f"unknown column '{name}'"):
            read_small_table(load.write("costs.csv", f"action,{name}\njoined,1\n"), COST_TYPES)
