"""Files as people save them give the same rows, or a message that names the cause."""

from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from liftmart.errors import DataError
from liftmart.loading.hints import Hints
from liftmart.loading.prepare import prepare
from liftmart.loading.request import Request

HEADER = "customer_id,occurred_at,amount\n"
CLEAN = HEADER + "007,2024-01-02,1234.5\n9223372036854775807,2024-01-13,-2\n"
EXPECTED = [
    {"customer_id": "007", "occurred_at": datetime(2024, 1, 2, tzinfo=UTC), "amount": 1234.5},
    {
        "customer_id": "9223372036854775807",
        "occurred_at": datetime(2024, 1, 13, tzinfo=UTC),
        "amount": -2,
    },
]


@pytest.fixture
def rows_of(tmp_path, tmp_path_factory):
    def read(content, table="transactions", **options):
        path = tmp_path / "my [1].csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        prepared = prepare(Request(table, path, **options), tmp_path_factory.mktemp("load"))
        return pq.read_table(prepared.file).to_pylist()

    return read


def dated(first, second):
    first, second = (f'"{date}"' if "," in date else date for date in (first, second))
    return CLEAN.replace("2024-01-02", first).replace("2024-01-13", second)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace("1234.5", "1.234,50"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace("1234.5", '"$1,234.50"').replace(",-2", ",(2.00)"),
        "Sales report\n\n" + CLEAN,
        CLEAN + "Total,,1232.5\n",
        CLEAN + ",,1232.5\n",
        CLEAN + "Total (2 orders),,1232.5\nPrinted on Monday,,\n",
        "Sales report,,\n,,\n" + CLEAN + ",,\n\n",
        CLEAN.replace(HEADER, " Customer ID ,OCCURRED_AT,Amount\n"),
        dated("02/01/2024", "13/01/2024"),
        dated("1/2/24 0:00", "1/13/24 0:00"),
        dated("02/01/24", "13/01/24"),
        dated("02.01.2024", "13.01.2024"),
        dated("2 Jan 2024", "13 Jan 2024"),
        dated("20240102", "20240113"),
        dated("2024-01-02T01:00:00+01:00", "2024-01-13T00:00:00Z"),
        dated("2024-01-02 02:00:00 +0200", "2024-01-12 18:30:00 -05:30"),
        dated("02/01/2024 01:00 CET", "13/01/2024 00:00 UTC"),
        dated("1/1/2024 7:00 PM EST", "1/13/2024 9:00 AM Asia/Tokyo"),
        dated("2024-01-02 01:00 BST", "2024-01-13 00:00 GMT"),
        dated("1704153600", "1705104000000"),
        dated("1704153600000000", "1705104000000000000"),
        dated("20240102000000", "20240113000000"),
        dated("1/2/2024, 12:00:00 AM", "1/13/2024, 12:00:00 AM"),
        dated("Tue, 02 Jan 2024 00:00:00 GMT", "Sat, 13 Jan 2024 01:00:00 +0100"),
        CLEAN + '\n\n"Sales, by customer"\nPrinted on Monday\n',
        dated("45293", "45304.0"),
        CLEAN.replace("\n", "\r\n", 1).replace("1234.5\n", "1234.5\r"),
        CLEAN.replace("1234.5\n", "1234.5\n   \n"),
    ],
)
def test_each_spelling_gives_the_same_rows(rows_of, content):
    assert rows_of(content) == EXPECTED


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (dated("02/01/2024", "03/01/2024"), "--date-order"),
        (dated("13/01/2024", "01/13/2024"), "is not a date"),
        (CLEAN.replace(",", ";").replace("1234.5", "1,234"), "--decimal"),
        (dated("24-01-13", "24-02-20"), "year first or last"),
        (dated("24-01-13 10:00", "24-01-13 11:00"), "year first or last"),
        (dated("15/03/62", "20/04/85"), "either century"),
        (CLEAN.replace(",-2", ", -  "), "--dash zero"),
        ('customer_id,occurred_at,units,amount\n1,2024-01-02,1.200,"2,50"\n', "'1.200' in column"),
        (CLEAN.replace("1234.5", "twelve"), "'twelve' in column 'amount', data row 1"),
        (CLEAN.replace("007", "1.23457E+18"), "spreadsheet has rounded"),
        (CLEAN.replace("amount", "total"), "--rename OLD=amount"),
        (CLEAN.replace("amount", "Customer_ID"), "twice"),
        (CLEAN + "1,2024-01-02\n", "Line: 4"),
        (CLEAN.replace("007", "é").encode("latin-1"), "not UTF-8"),
        (dated("2024-01-02 01:00 BST", "2024-01-13 01:00 BST"), "ends in 'BST'"),
        (dated("1.70415E+15", "1.70510E+15"), "is not a date"),
        (dated("12", "13"), "is not a date"),
        (
            f'note,{HEADER}"12 inch,1,2024-01-02,1\nb,2,2024-01-02,2\n9",3,2024-01-02,3\n',
            "stray quote in column 'note'",
        ),
        (HEADER, "no rows"),
        ("", "is empty"),
    ],
)
def test_an_ambiguous_or_broken_file_is_refused(rows_of, content, words):
    with pytest.raises(DataError) as raised:
        rows_of(content)
    assert words in str(raised.value)


def test_a_hint_settles_an_ambiguous_date(rows_of):
    rows = rows_of(dated("02/01/2024", "03/01/2024"), hints=Hints(date_order="mdy"))
    assert rows[0]["occurred_at"].month == 2


def test_a_year_may_come_first_if_the_user_says_so(rows_of):
    assert rows_of(dated("24-01-02", "24-01-13"), hints=Hints(date_order="ymd")) == EXPECTED


@pytest.mark.parametrize(
    ("cells", "hint", "last"),
    [
        ("1.5 2 -", "zero", 0),
        ("1.5 2 -", "missing", None),
        ("1.5 0.00 -", None, None),
        ("$1.5 $2 $-", None, 0),
    ],
)
def test_a_dash_among_numbers_is_what_the_user_or_the_column_says(rows_of, cells, hint, last):
    rows = rows_of("\n".join(["spend", *cells.split()]), "members", hints=Hints(dash=hint))
    assert (rows[0]["spend"], rows[2]["spend"]) == (1.5, last)


def test_a_copy_in_a_folder_is_refused_but_empty_files_are_not_copies(tmp_path):
    (folder := tmp_path / "months").mkdir()
    for name, content in {"a": CLEAN, "b": HEADER, "c": HEADER}.items():
        (folder / f"{name}.csv").write_text(content)
    assert prepare(Request("transactions", folder), tmp_path).n_rows == 2
    (folder / "d.csv").write_text(CLEAN)
    (scratch := tmp_path / "again").mkdir()
    with pytest.raises(DataError, match=r"d\.csv is a copy of months.a\.csv"):
        prepare(Request("transactions", folder), scratch)


def test_equal_files_in_two_partitions_are_not_copies(tmp_path):
    for day in (1, 2):
        (folder := tmp_path / "members" / f"day={day}").mkdir(parents=True)
        pq.write_table(pa.table({"tier": ["gold"]}), folder / "rows.parquet")
    assert prepare(Request("members", tmp_path / "members"), tmp_path).n_rows == 2


def test_other_tables_get_their_types_from_their_values(rows_of):
    rows = rows_of("zip,n,share,member,note\n01234,1,0.5,TRUE,None\n99999,NA,,false,a\n", "people")
    assert rows == [
        {"zip": "01234", "n": 1, "share": 0.5, "member": True, "note": "None"},
        {"zip": "99999", "n": None, "share": None, "member": False, "note": "a"},
    ]


def test_rename_derive_and_lookup(rows_of, tmp_path):
    products = tmp_path / "products.csv"
    products.write_text("sku,Kind\n01,tea\n1,rice\n")
    options = {
        "renames": {"Who": "customer_id", "Kind": "category"},
        "derived": {"amount": "Quantity*Price"},
        "lookups": [(products, "sku")],
    }
    content = "Who,occurred_at,sku,Quantity,Price\n17850.0,2024-01-02,01,2,1.5\n"
    (row,) = rows_of(content, **options)
    assert (row["customer_id"], row["amount"], row["category"]) == ("17850", 3, "tea")


def test_a_lookup_that_would_repeat_lines_is_refused(rows_of, tmp_path):
    (tmp_path / "people.csv").write_text("customer_id,tier\n007,a\n007,b\n")
    with pytest.raises(DataError, match="different rows"):
        rows_of(CLEAN, lookups=[(tmp_path / "people.csv", "customer_id")])


def test_a_customer_called_total_is_kept(rows_of):
    assert len(rows_of(CLEAN + "Total,2024-01-14,99\n")) == 3


def test_one_bad_cell_does_not_turn_amounts_into_text_but_codes_stay_text(rows_of):
    with pytest.raises(DataError, match="'#DIV/0!' in column 'spend', data row 3"):
        rows_of("spend,kids\n1.5,0\n2.25,1\n#DIV/0!,3+\n", "members")
    assert rows_of("spend,kids\n1.5,0\n2.25,1\n3,3+\n", "members")[2] == {"spend": 3, "kids": "3+"}


def test_each_file_of_a_folder_loses_its_own_totals(tmp_path):
    (folder := tmp_path / "months").mkdir()
    (folder / "a.csv").write_text("name,spend\na,10\nb,20\nTotal,30\n")
    (folder / "b.csv").write_text("name,spend\nc,15\nd,25\nTotal,40\n")
    assert prepare(Request("members", folder), tmp_path).n_rows == 4


def test_a_note_over_several_lines_is_one_cell(rows_of):
    (row,) = rows_of('customer_id,note,spend\n1,"side door, left\r\nring, twice",5\n', "members")
    assert row["note"] == "side door, left\nring, twice"
