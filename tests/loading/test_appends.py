"""Exports that overlap count each row once, and rows that only look alike all stay."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from liftmart.errors import DataError


def shop(seed, n=600, unit="s", customers=40, prices=50):
    rng = np.random.default_rng(seed)
    times = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 30 * 86400, n), "s")
    lines = pd.DataFrame(
        {
            "customer_id": [f"c{i}" for i in rng.integers(customers, size=n)],
            "occurred_at": times.floor(unit),
            "amount": 1.5 * rng.integers(1, prices, n),
        }
    )
    twice = pd.concat([lines, lines[::20]])  # lines that truly repeat
    return twice.sort_values("occurred_at", kind="stable", ignore_index=True)


def save(load, name, rows):
    return load.write(name, rows.to_csv(index=False))


def both(load, first, second, *options, table="transactions"):
    load(table, save(load, "first.csv", first))
    return load(table, save(load, "second.csv", second), "--append", *options)


def same(rows, truth):
    def lines(frame):
        stamps = frame["occurred_at"].astype(str).str.removesuffix("+00:00").map(pd.Timestamp)
        return sorted(zip(frame["customer_id"], stamps, frame["amount"], strict=True))

    return lines(rows) == lines(truth)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=12)
@given(
    unit=st.sampled_from(["s", "min", "D"]),
    start=st.integers(2, 15),
    extra=st.integers(0, 200),
    backwards=st.booleans(),
)
def test_two_exports_of_one_log_give_that_log(load, unit, start, extra, backwards):
    log = shop(start, unit=unit)
    later = log[log["occurred_at"].dt.day >= start]
    earlier = log[: later.index[0] + extra]  # it may end in the middle of a day
    first, second = (later, earlier) if backwards else (earlier, later)
    assert same(both(load, first, second), log)


@pytest.mark.parametrize("unit", ["s", "D"])
def test_a_row_number_or_a_status_that_differs_hides_no_overlap(load, unit):
    log = shop(0, unit=unit)
    days = log["occurred_at"].dt.day
    first, second = (
        part.assign(row=range(len(part)), shipping=status)
        for part, status in ((log[days <= 20], "sent"), (log[days > 10], "delivered"))
    )
    if unit == "D":  # with dates alone, they could be two services' bills
        with pytest.raises(DataError, match="other versions"):
            both(load, first, second)
    assert same(both(load, first, second, *["--overlap", "old"] * (unit == "D")), log)


def test_two_stores_keep_their_lines_that_are_equal_by_chance(load):
    north, south = (shop(seed, 2000, "D", customers=20, prices=20) for seed in (1, 2))
    assert len(north.merge(south)) > 100
    assert same(both(load, north, south), pd.concat([north, south]))


def test_a_table_without_ids_keeps_people_who_look_alike_but_not_an_overlap(load):
    rng = np.random.default_rng(0)
    people = pd.DataFrame({"age": rng.integers(18, 80, 4000), "spend": rng.integers(0, 400, 4000)})
    assert len(both(load, people[:2000], people[2000:], table="people")) == 4000
    with pytest.raises(DataError, match=r"--overlap old.*--overlap both"):
        both(load, people[:2500], people[2000:], table="people")
    people["spend"] += rng.random(4000)
    assert len(both(load, people[:2500], people[2000:], table="people")) == 4000


def test_an_order_that_two_files_cut_in_half_keeps_every_line(load):
    log = shop(0, 50).assign(order_id=lambda rows: rows["occurred_at"].astype("int64"))
    order = log[25:26]
    first = pd.concat([log[:25], order.assign(amount=1001.0), order.assign(amount=1002.0)])
    second = pd.concat([order.assign(amount=1003.0), log[26:]])
    assert same(both(load, first, second), pd.concat([first, second]))


@pytest.mark.parametrize(
    ("choice", "tiers"), [("old", "a b d"), ("new", "a c d"), ("both", "a b c d")]
)
def test_a_customer_who_changed_is_the_users_choice(load, choice, tiers):
    first = pd.DataFrame({"customer_id": [1, 2], "tier": ["a", "b"]})
    second = pd.DataFrame({"customer_id": [2, 3], "tier": ["c", "d"]})
    with pytest.raises(DataError, match="customer_id '2'"):
        both(load, first, second, table="customers")
    rows = both(load, first, second, "--overlap", choice, table="customers")
    assert sorted(rows["tier"]) == tiers.split()


def test_exports_that_overlap_in_a_folder_count_once_but_shards_are_one_export(load):
    log = shop(0)
    days = log["occurred_at"].dt.day
    for start in (1, 8, 16):
        save(load, f"weeks/from_{start:02d}.csv", log[days.between(start, start + 15)])
    assert same(load("transactions", "weeks"), log)
    for number in range(3):
        save(load, f"shards/part-0000{number}.csv", log[number::3])
    assert same(load("transactions", "shards"), log)


def test_a_later_month_may_need_wider_types(load):
    first = pd.DataFrame({"customer_id": [1], "units": [2], "note": [None], "code": ["A7"]})
    second = pd.DataFrame({"customer_id": [2], "units": [0.5], "note": ["gift"], "code": [17]})
    rows = both(load, first, second, table="people").sort_values("customer_id")
    assert rows.to_numpy().tolist() == [["1", 2, None, "A7"], ["2", 0.5, "gift", "17"]]


def test_a_copy_that_was_saved_again_is_refused(load):
    log = shop(0)
    with pytest.raises(DataError, match="already loaded"):
        both(load, log, log[::-1][["amount", "occurred_at", "customer_id"]])


def orders(n=200):
    log = shop(3, n).drop_duplicates(ignore_index=True)
    return log.assign(order_id=log.index, status="paid")


def test_an_overlap_counts_once_when_the_table_is_written_again(load):
    log = orders()
    assert same(both(load, log[:150].assign(fee=5), log[100:].assign(fee=4.5)), log)


def test_an_order_that_is_since_cancelled_or_edited_leaves_with_overlap_new(load):
    log, paid = orders(), ("--where", "status = 'paid'")
    first = pd.concat([log[:150], log[120:121].assign(amount=7.0)])
    later = log[100:].assign(status=lambda rows: rows["status"].mask(rows.index == 110, "void"))
    with pytest.raises(DataError, match=r"1 rows of transactions have changed.*--overlap new"):
        both(load, first, later, *paid)
    assert same(both(load, first, later, *paid, "--overlap", "new"), log.drop(110))
    save(load, "exports/orders.csv", first)
    save(load, "exports/orders (1).csv", later)
    assert same(load("transactions", "exports", *paid, "--overlap", "new"), log.drop(110))


def test_rows_outside_the_dates_that_where_wants_stay_in_the_table(load):
    log = orders()
    recent = ("--where", f"occurred_at >= '{log['occurred_at'][150]}'", "--overlap", "new")
    assert same(both(load, log[:150].assign(row=1), log[100:].assign(row=2), *recent), log)


@pytest.mark.parametrize("has_ids", [True, False])
@pytest.mark.parametrize(
    "move", [lambda times: times.dt.floor("min"), lambda times: times + pd.DateOffset(hours=1)]
)
def test_an_export_that_lost_its_seconds_or_changed_zone_is_not_counted_again(load, has_ids, move):
    log = orders().drop(columns=[] if has_ids else ["order_id"])
    with pytest.raises(DataError, match="other versions"):
        both(load, log[:150], log[100:].assign(occurred_at=lambda rows: move(rows["occurred_at"])))


def test_the_last_payment_loaded_may_be_the_one_that_changes(load):
    log = orders(20)
    refunded = log.assign(amount=log["amount"].mask(log.index == 9, 0))
    with pytest.raises(DataError, match="other versions"):
        both(load, log[:10], refunded[9:])
    assert same(both(load, log[:10], refunded[9:], "--overlap", "new"), refunded)


def test_a_small_cafe_is_not_taken_for_part_of_a_large_one(load):
    large, small = (shop(n, n, "D", customers=1, prices=4) for n in (1500, 500))
    for first, second in ((large, small), (large.assign(store="N"), small.assign(store="S"))):
        with pytest.raises(DataError, match="--overlap both"):
            both(load, first, second)


def test_two_services_billed_on_one_day_are_both_kept(load):
    bills = pd.DataFrame({"customer_id": list("abc"), "occurred_at": "2024-03-01", "amount": 9.99})
    assert len(both(load, bills.assign(category="music"), bills.assign(category="video"))) == 6


def test_pages_that_share_two_rows_and_snapshots_of_customers_count_once_in_a_folder(load):
    log = orders()
    for name, rows in {"part-1": log[:101], "part-2": log[99:]}.items():
        save(load, f"pages/{name}.csv", rows)
        save(load, f"people/{name}.csv", pd.DataFrame({"customer_id": rows.index}))
    assert same(load("transactions", "pages"), log) and len(load("customers", "people")) == len(log)
