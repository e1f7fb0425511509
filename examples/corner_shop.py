"""Writes the simulated files that the manual uses. Each function says what the true effects are.

python examples/corner_shop.py FOLDER
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

Random = np.random.Generator
START, NEXT_YEAR, N_DAYS = pd.Timestamp("2025-01-01"), "2026-01-01", 396
RARE = ["coffee", "flowers", "toys"]
MAILING_DAYS = (120, 190, 260)


def logs(rng: Random, n: int = 5000) -> dict[str, pd.DataFrame]:
    """In 90 days, joining adds 54 and a first purchase of coffee 27. A coupon adds 15 in 4 weeks.

    Flowers, toys and the catalogue add nothing. Busy customers do more of all these things.
    """
    rate, basket = rng.gamma(4, 0.02, n), rng.gamma(20, 1, n)
    is_member, drinks_coffee, mailed = np.zeros(n, bool), np.zeros(n, bool), np.full(n, -99)
    visits, sales, events = np.zeros(n), [], []
    for day in range(N_DAYS):
        if day in MAILING_DAYS:
            for name in ("coupon_mailed", "catalogue_mailed"):
                chosen = np.flatnonzero(rng.random(n) < expit(25 * visits / day - 3.5))
                events.append(pd.DataFrame({"customer": chosen, "day": day, "event": name}))
                mailed[chosen] = day if name == "coupon_mailed" else mailed[chosen]
        added = 0.6 * is_member + 0.3 * drinks_coffee + 15 / 28 * (day - mailed < 28)
        who = np.flatnonzero(rng.random(n) < rate + added / basket)
        kinds = rng.choice(["groceries", *RARE], len(who), p=[0.98, 0.006, 0.007, 0.007])
        total = (basket[who] * rng.gamma(8, 1 / 8, len(who))).round(2)
        sales.append(pd.DataFrame({"customer": who, "day": day, "category": kinds, "total": total}))
        joining = who[~is_member[who] & (rng.random(len(who)) < 0.006)]
        events.append(pd.DataFrame({"customer": joining, "day": day, "event": "joined"}))
        is_member[joining] = drinks_coffee[who[kinds == "coffee"]] = True
        visits[who] += 1
    orders, happened = (
        rows.assign(day=START + pd.to_timedelta(rows["day"], "D")).rename(columns={"day": "date"})
        for rows in map(pd.concat, (sales, events))
    )
    return {
        "orders": orders[orders["date"] < NEXT_YEAR],
        "events": happened[happened["date"] < NEXT_YEAR],
        "orders_january": orders[orders["date"] >= NEXT_YEAR],
        "events_january": happened[happened["date"] >= NEXT_YEAR],
    }


def _customers(rng: Random, n: int) -> pd.DataFrame:
    columns = {
        "past_spend": rng.gamma(4, 25, n).round(),
        "days_since_order": rng.integers(120, size=n),
    }
    return pd.DataFrame({"customer_id": np.arange(n), **columns})


def mail_test(rng: Random, n: int = 9000) -> pd.DataFrame:
    """A letter adds 3. A coupon adds 16 for those who have been away over 60 days, or else 2."""
    table, offer = _customers(rng, n), rng.choice(["nothing", "letter", "coupon"], n)
    coupon = np.where(table["days_since_order"] > 60, 16, 2)
    added = 3 * (offer == "letter") + coupon * (offer == "coupon")
    spend = table["past_spend"] / 2 + rng.gamma(4, 6, n) + added
    return table.assign(offer=offer, spend=spend.round(2))


def invitations(rng: Random, n: int = 8000) -> pd.DataFrame:
    """The app adds 20. Keen customers install it more and spend more, and no column says who."""
    table, keenness, invited = _customers(rng, n), rng.normal(size=n), rng.integers(2, size=n)
    installed = 1 * (keenness + 1.5 * invited > 1)
    spend = 60 + table["past_spend"] / 2 + 15 * keenness + 20 * installed + rng.normal(0, 10, n)
    return table.assign(invited=invited, installed=installed, spend=spend.round(2))


def discounts(rng: Random, n: int = 6000) -> pd.DataFrame:
    """Each percent off adds 2, up to 15 percent. Better customers get larger discounts."""
    table = _customers(rng, n)
    percent = 5 * np.clip(np.round(table["past_spend"] / 100 + rng.normal(1.5, 1.6, n)), 0, 5)
    spend = table["past_spend"] / 2 + 2 * np.minimum(percent, 15) + rng.gamma(4, 6, n)
    return table.assign(percent_off=percent, spend=spend.round(2))


def stores(rng: Random, n: int = 120) -> pd.DataFrame:
    """A refit adds 50 to a store's monthly sales. Larger stores are refitted first."""
    size = rng.normal(1000, 150, n)
    refit = np.array([99, 9, 5])[np.digitize(size + rng.normal(0, 150, n), [950, 1100])]
    store, month = np.divmod(np.arange(12 * n), 12)
    refitted = 1 * (month >= refit[store])
    sales = size[store] + 60 * np.sin(month / 2) + 50 * refitted + rng.normal(0, 30, 12 * n)
    months = [f"2025-{number + 1:02d}" for number in month]
    return pd.DataFrame(
        {"store": store, "month": months, "refitted": refitted, "sales": sales.round()}
    )


def write_files(folder: Path) -> None:
    tables = logs(np.random.default_rng(0))
    for make in (mail_test, invitations, discounts, stores):
        tables[make.__name__] = make(np.random.default_rng(0))
    folder.mkdir(parents=True, exist_ok=True)
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    write_files(parser.parse_args().folder)
