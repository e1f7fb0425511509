"""Each command in docs/exports.md, as it is printed there, on a small file in that layout."""

import re
import shlex
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from liftmart.errors import DataError

PAGE = (Path(__file__).parents[2] / "docs" / "exports.md").read_text()
SHOPIFY = """\
Name,Email,Financial Status,Paid at,Total,Created at,Lineitem quantity,Lineitem name,\
Lineitem price,Cancelled at,Refunded Amount,Notes
#1004,b@example.invalid,voided,,9.00,2024-03-04 10:00:00 +0100,1,Mug,4.00,\
2024-03-04 11:00:00 +0100,0.00,
#1004,b@example.invalid,,,,2024-03-04 10:00:00 +0100,1,Tea,5.00,,,
#1003,a@example.invalid,partially_refunded,2024-03-03 09:00:00 +0100,30.00,\
2024-03-03 09:00:00 +0100,2,Pot,12.50,,6.00,"side door,
ring twice"
#1003,a@example.invalid,,,,2024-03-03 09:00:00 +0100,1,Tea,5.00,,,
#1002,b@example.invalid,paid,2023-10-01 01:30:00 +0200,4.00,2023-10-01 01:30:00 +0200,1,Mug,4.00,\
,0.00,
"""
STRIPE = """\
id,Created date (UTC),Amount,Amount Refunded,Currency,Captured,Status,Customer ID
ch_1,2024-03-01 10:00:07,40.00,0.00,usd,false,Failed,cus_a
ch_2,2024-03-01 10:05:09,40.00,0.00,usd,true,Paid,cus_a
ch_3,2024-03-02 11:00:00,"1,250.00",250.00,usd,true,Partially Refunded,cus_b
ch_4,2024-03-03 11:00:00,7.00,7.00,usd,true,Refunded,cus_b
"""
PAYMENTS = ("--rename", "Created date (UTC)=occurred_at")


def commands(heading):
    section = PAGE.split(f"## {heading}\n")[1]
    block = re.search(r"```sh\n(.*?)```", section, re.DOTALL)[1].replace("\\\n", " ")
    return [shlex.split(line)[2:] for line in block.splitlines()]


def spend(rows):
    return rows.groupby("customer_id")["amount"].sum().to_dict()


def test_shopify(load):
    load.write("orders_export.csv", SHOPIFY)
    (command,) = commands("Shopify")
    rows = load(*command)
    assert spend(rows) == {"a@example.invalid": 30, "b@example.invalid": 4}
    assert rows["occurred_at"].min() == pd.Timestamp("2023-09-30 23:30Z")
    (paid,) = re.findall(r"`(--derive 'amount=Total.*?')`", PAGE)
    rows = load(*command, *shlex.split(paid))
    assert sorted(rows["amount"]) == [4, 12, 12] and "shared equally" in load.said


def test_stripe_and_a_later_export_in_which_a_payment_is_refunded(load):
    load.write("unified_payments.csv", STRIPE)
    (command,) = commands("Stripe")
    assert spend(load(*command)) == {"cus_a": 40, "cus_b": 1000}
    later = STRIPE.replace("0.00,usd,true,Paid", "40.00,usd,true,Refunded")
    load.write("unified_payments.csv", later + "ch_5,2024-04-01 11:00:00,3,0,usd,true,Paid,cus_a\n")
    with pytest.raises(DataError, match=r"order_id 'ch_2'.*--overlap new"):
        load(*command, "--append")
    assert spend(load(*command, "--append", "--overlap", "new")) == {"cus_a": 3, "cus_b": 1000}


def test_woocommerce(load):
    load.write(
        "wc_order_stats.csv",
        "order_id,parent_id,date_created,num_items_sold,total_sales,status,customer_id\n"
        "1,0,2024-03-01 10:00:00,1,20,wc-completed,7\n2,0,2024-03-01 11:00:00,1,5,wc-processing,0\n"
        "3,0,2024-03-02 10:00:00,1,9,wc-refunded,7\n4,3,2024-03-09 10:00:00,-1,-9,wc-refunded,7\n"
        "5,0,2024-03-10 10:00:00,1,99,wc-cancelled,8\n",
    )
    rows = load(*commands("WooCommerce")[0])
    assert spend(rows) == {"7": 20} and rows["customer_id"].isna().sum() == 1


def test_square(load):
    load.write(
        "items.csv",
        "Date,Time,Time Zone,Category,Item,Qty,Gross Sales,Discounts,Net Sales,Transaction ID,"
        "Event Type,Customer ID\n"
        '2024-03-01,14:05:09,Pacific,Cakes,Tier,1.0,"$1,204.00",-$4.00,"$1,200.00",t1,Payment,A\n'
        "2024-03-02,08:00:00,Pacific Time,Drinks,Latte,-1.0,-$4.50,$0.00,-$4.50,t2,Refund,A\n",
    )
    rows = load(*commands("Square")[0])
    assert spend(rows) == {"A": 1195.5} and list(rows["category"]) == ["Cakes", "Drinks"]
    assert rows["occurred_at"][0] == pd.Timestamp("2024-03-01 14:05:09Z")


def test_ga4(load):
    (folder := load.folder / "ga4_events").mkdir()
    for day, (name, revenue) in enumerate([("purchase", 12.5), ("sign_up", None)]):
        bought = pa.array([{"purchase_revenue": revenue, "transaction_id": revenue and "T1"}])
        events = {"event_timestamp": [1_709_287_200_000_001 + day], "event_name": [name]}
        table = pa.table(events | {"user_id": ["u1"], "ecommerce": bought})
        pq.write_table(table, folder / f"00000000000{day}")
    sales, events = (load(*command) for command in commands("Google Analytics 4"))
    assert spend(sales) == {"u1": 12.5} and list(events["event_name"]) == ["sign_up"]
    assert sales["occurred_at"][0] == pd.Timestamp("2024-03-01 10:00:00.000001Z")


def test_unpaid_rows_are_refused_until_the_user_says_what_they_are(load):
    file = load.write("payments.csv", STRIPE)
    for options in ((), ("--where", "Currency = 'usd'")):
        with pytest.raises(
            DataError, match="'Status' is 'Failed' or 'Refunded' in 2 rows"
        ) as error:
            load("transactions", file, *PAYMENTS, *options)
    advice = shlex.split(re.search(r'--where ".*"(?=\. To keep)', str(error.value))[0])
    assert load("transactions", file, *PAYMENTS, *advice)["amount"].sum() == 1290
    assert len(load("transactions", file, *PAYMENTS, "--where", "true")) == 4


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        ("Zahlung", "ok", "DECLINED"),
        ("order_state", "complete", "canceled"),
        ("cancelled_at", "", "2024-03-02"),
        ("is_paid", "true", "false"),
        ("paid", "1", "0"),
        ("cancelled", "f", "t"),
        ("status", "Done", "Cancelled by customer"),
    ],
)
def test_a_status_is_found_whatever_it_is_called(load, name, good, bad):
    content = (
        f"customer_id,occurred_at,amount,{name}\na,2024-03-01,1,{good}\nb,2024-03-01,2,{bad}\n"
    )
    with pytest.raises(DataError, match=f"the column '{name}'"):
        load("transactions", load.write("sales.csv", content))
    returned = content.replace(",2,", ",-2,")
    assert len(load("transactions", load.write("sales.csv", returned))) == 2


def test_an_orders_total_on_each_of_its_lines_is_not_counted_for_each(load):
    lines = [f"c,2024-03-01,{n},{item},{10 * n}" for n in range(1, 7) for item in ("mug", "tea")]
    file = load.write(
        "o.csv", "\n".join(["customer_id,occurred_at,order_id,item,Order Total", *lines])
    )
    with pytest.raises(DataError, match="same on every line") as error:
        load("transactions", file, "--rename", "Order Total=amount")
    shared, own = map(shlex.split, re.findall(r"--derive '.*?'", str(error.value)))
    assert load("transactions", file, *shared)["amount"].sum() == 210
    assert load("transactions", file, *own)["amount"].sum() == 420


def test_an_amount_that_is_truly_missing_stays_so(load):
    content = "customer_id,occurred_at,order_id,amount\n" + "".join(
        f"c,2024-03-01,{order},{amount}\n" for order, amount in ((1, 5), (1, 6), (2, 7), (2, ""))
    )
    assert load("transactions", load.write("o.csv", content))["amount"].isna().sum() == 1


def test_a_where_that_is_wrong_or_leaves_nothing_is_named(load):
    file = load.write("people.csv", "tier\ngold\n")
    with pytest.raises(DataError, match=r"--where: .*single quotes"):
        load("people", file, "--where", 'tier = "gold"')
    with pytest.raises(DataError, match="true of none of the 1 rows"):
        load("people", file, "--where", "tier = 'Gold'")


def test_one_lines_own_note_or_another_things_status_changes_nothing(load):
    content = (
        "customer_id,occurred_at,order_id,amount,coupon,subscription_status,cancelled_at\n"
        "a,2024-03-01,1,100,,cancelled,0000-00-00 00:00:00\n"
        "a,2024-03-01,1,,GIFT,cancelled,0000-00-00 00:00:00\n"
    )
    rows = load("transactions", load.write("o.csv", content))
    assert rows[["amount", "coupon"]].count().tolist() == [1, 1]


def test_several_currencies_are_refused_until_they_are_converted(load):
    rows = "customer_id,occurred_at,total,Currency\na,2024-01-01,10,EUR\nb,2024-01-02,1600,jpy\n"
    file, plain = load.write("orders.csv", rows), ("--rename", "total=amount")
    with pytest.raises(DataError, match="currencies 'EUR', 'JPY'"):
        load("transactions", file, *plain)
    converted = ("--derive", "amount=total / if(Currency = 'jpy', 160, 1)")
    assert load("transactions", file, *converted)["amount"].sum() == 20
    assert len(load("transactions", file, *plain, "--rename", "Currency=paid_in")) == 2
