"""Ordinary business habits that liftmart's remedies were not written for."""

import numpy as np
import pandas as pd
from numpy.random import Generator

from benchmarks.shops import tables
from benchmarks.shops.case import Case, shop
from benchmarks.shops.world import AS_OF, DAY, LAST, OUTCOME, World, by_past_spend
from liftmart.arrays import Array

N = 5000


@shop("unlisted")
def billed_monthly(rng: Generator) -> Case:
    """Members pay each month, as do some who joined long ago. Later fees are later spend."""
    world = World.play(rng)
    old = np.flatnonzero(world.acted < 0)[::6]
    since = rng.integers(20, AS_OF, len(old))
    joins = pd.DataFrame({"who": old, "day": since, "event_name": "joined"})
    world.events = pd.concat([world.events, joins], ignore_index=True)
    for month in range(11):
        world.add(world.takers, world.acted[world.takers] + 30 * month, 9.99, "Club", True)
        world.add(old, since + 30 * month, 9.99, "Club")
    return world.case()


@shop("unlisted")
def gift_cards(rng: Generator) -> Case:
    """A card is a sale when it is bought, and a negative line when someone else pays with it."""
    world = World.play(rng)
    sold, paid = (world.lines[world.some(0.03)].drop_duplicates("order_id") for _ in range(2))
    cards = [sold.assign(amount=50.0), paid.assign(amount=-np.minimum(paid["amount"], 50))]
    world.lines = pd.concat(
        [world.lines, pd.concat(cards).assign(category="Gift card")], ignore_index=True
    )
    return world.case()


@shop("unlisted")
def merged_accounts(rng: Generator) -> Case:
    """Some customers' later orders go to another account, and the old id falls silent."""
    world = World.play(rng)
    merged_on = np.where(rng.random(N) < 0.06, rng.integers(0, LAST, N), LAST)
    who = world.lines["who"]
    world.lines["who"] = who.mask(world.lines["day"] >= merged_on[who], rng.permutation(N)[who])
    return world.case()


@shop("unlisted")
def staff_and_wholesale(rng: Generator) -> Case:
    kind = rng.choice(3, (N, 1), p=[0.975, 0.02, 0.005])
    return World.play(
        rng, pattern=np.choose(kind, [1, 4, 6]), size=np.choose(kind, [1, 0.5, 25])
    ).case()


@shop("unlisted")
def change_of_currency(rng: Generator) -> Case:
    """From some day on, amounts are in a currency of which 7.5 make one of the old."""
    world = World.play(rng)
    truth = world.effect()
    world.lines.loc[world.lines["day"] >= OUTCOME + 50, "amount"] *= 7.5
    return world.case(truth)


@shop("unlisted")
def renamed_category(rng: Generator) -> Case:
    """Garden becomes Outdoor in the action window, so old buyers seem to be buying it first."""
    world = World.play(rng, 0)
    is_new = (world.lines["category"] == "Garden") & (world.lines["day"] >= AS_OF + 5)
    world.lines.loc[is_new, "category"] = "Outdoor"
    world.spec["actions"] = [{"first_purchase_in": "Outdoor"}, {"event": "nothing"}]
    return world.case(action="first_purchase_in:Outdoor")


@shop("unlisted")
def tracking_starts_late(rng: Generator) -> Case:
    """The app's orders, which some customers make most of, are logged only from day 170."""
    world = World.play(rng)
    uses_app = rng.random(N) < 0.3
    lines = world.lines
    world.lines = lines[~(uses_app[lines["who"]] & world.some(0.7) & (lines["day"] < 170))]
    return world.case()


@shop("unlisted")
def seasonal_customers(rng: Generator) -> Case:
    peak = rng.choice([30, 120, 210, 300], (N, 1))
    return World.play(rng, pattern=1 + 0.9 * np.cos(2 * np.pi * (DAY - peak) / 365)).case()


@shop("unlisted")
def mailed_on_as_of(rng: Generator) -> Case:
    return World.play(rng, habit=lambda *seen: 25 * by_past_spend(*seen) * (DAY == AS_OF)).case()


@shop("unlisted")
def win_back_mailing(rng: Generator) -> Case:
    """Half of customers are mailed on their 45th day without an order. It does nothing."""

    def habit(orders: Array, _: Array) -> Array:
        last = np.maximum.accumulate(np.where(orders, DAY, -999), axis=1)
        return np.asarray(0.5 * (DAY - last == 45))

    return World.play(rng, 0, habit).case()


@shop("unlisted")
def reward_for_every_fifth_order(rng: Generator) -> Case:
    return World.play(
        rng, 0, lambda orders, _: 0.6 * orders * (orders.cumsum(axis=1) % 5 == 0)
    ).case()


@shop("unlisted")
def review_request_weeks_later(rng: Generator) -> Case:
    return World.play(rng, 0, lambda orders, _: 0.35 * np.roll(orders, 21, axis=1)).case()


@shop("unlisted")
def paid_in_instalments(rng: Generator) -> Case:
    """Choosing to pay in three monthly parts adds nothing: it only delays the same money."""
    world = World.play(rng, 0, lambda orders, _: 0.25 * orders)
    lines = world.lines
    is_split = lines["day"] == world.acted[lines["who"]]
    lines.loc[is_split, "amount"] /= 3
    parts = [lines[is_split].assign(day=lambda rows, k=k: rows["day"] + 30 * k) for k in (1, 2)]
    world.lines = pd.concat([lines, *parts], ignore_index=True)
    return world.case()


@shop("unlisted")
def lapsed_customers_purged(rng: Generator) -> Case:
    """The export holds only customers with an order in its last 120 days."""
    world = World.play(rng)
    truth, lines = world.effect(), world.lines
    kept = lines["who"][lines["day"] >= LAST - 120]
    world.lines, world.events = (rows[rows["who"].isin(kept)] for rows in (lines, world.events))
    return world.case(truth)


@shop("unlisted")
def pilot_in_some_stores(rng: Generator) -> Case:
    table, store = tables.customers(rng), rng.integers(60, size=tables.ROWS)
    joined = (rng.random(60) < 0.4)[store].astype(int)
    spend = table["spend"] + 10 * (joined - table["joined"]) + rng.normal(0, 12, 60)[store]
    return tables.case(table.assign(store=100 + store, joined=joined, spend=spend.round(2)))


@shop("unlisted")
def blank_means_no_spend(rng: Generator) -> Case:
    """A left join leaves spend empty for whoever bought nothing."""
    table = tables.customers(rng)
    buys = rng.random(tables.ROWS) < 0.5 + 0.1 * table["joined"]
    spend = table["spend"] - 10 * table["joined"]
    truth = 0.1 * spend[table["joined"] == 1].mean()
    return tables.case(table.assign(spend=spend.where(buys).round(2)), truth)


@shop("unlisted")
def lifetime_total_in_the_table(rng: Generator) -> Case:
    """A total to date, which includes the outcome's own months."""
    table = tables.customers(rng)
    total = table["past_spend"] + table["spend"] + rng.gamma(2, 10, tables.ROWS)
    return tables.case(table.assign(total_spend=total.round(2)))
