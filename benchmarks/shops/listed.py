"""Clean logs, and logs with the faults that liftmart has a remedy for."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.random import Generator

from benchmarks.shops.case import Case, shop
from benchmarks.shops.world import AS_OF, END, LAST, OUTCOME, World, after_orders


def _customers(world: World, **columns: object) -> pd.DataFrame:
    size = len(world.acted)
    regions = world.rng.choice(["North", "South", "West"], size)
    return pd.DataFrame({"customer_id": 1 + np.arange(size), "region": regions, **columns})


def _first_purchase(world: World, category: str) -> Case:
    world.spec["actions"] = [{"first_purchase_in": category}, {"event": "nothing"}]
    return world.case(action=f"first_purchase_in:{category}")


def _line_of_acting(world: World) -> pd.Index:
    lines = world.lines
    return lines[lines["day"] == world.acted[lines["who"]]].drop_duplicates("who").index


@shop("clean")
def plain(rng: Generator) -> Case:
    return World.play(rng).case()


@shop("clean")
def harmless_dirt(rng: Generator) -> Case:
    """Undated columns that change nothing, a few guests, returns and repeats, and no Sundays."""
    world = World.play(rng, pattern=np.arange(LAST) % 7 != 6)
    world.customers = _customers(world, age=rng.integers(18, 80, len(world.acted)))
    back = world.lines[rng.random(len(world.lines)) < 0.03]
    world.add(back["who"], back["day"] + 7, -back["amount"], back["category"], back["is_extra"])
    world.add(np.full(600, -1), rng.integers(0, LAST, 600), rng.gamma(6, 8, 600), "Food")
    truth = world.effect()
    world.lines = pd.concat([world.lines, world.lines[world.some(0.005)]], ignore_index=True)
    return world.case(truth)


@shop("clean")
def first_purchase(rng: Generator) -> Case:
    world = World.play(rng, habit=after_orders(0.15, 0))
    world.lines.loc[_line_of_acting(world), "category"] = "Wine"
    return _first_purchase(world, "Wine")


@shop("listed")
def joining_fee(rng: Generator) -> Case:
    world = World.play(rng)
    fees = rng.choice([15.0, 49.0], len(world.takers))
    world.add(world.takers, world.acted[world.takers], fees, "Club")
    return world.case()


@shop("listed")
def unlabelled_fee_often_refunded(rng: Generator) -> Case:
    world = World.play(rng)
    truth, leavers = world.effect(), world.takers[::4]
    world.add(world.takers, world.acted[world.takers], 99.0, None)
    world.add(leavers, world.acted[leavers] + rng.integers(10, 60, len(leavers)), -99.0, None)
    world.lines = world.lines.drop(columns="category")
    return world.case(truth)


@shop("listed")
def parcel_notice(rng: Generator) -> Case:
    return World.play(rng, 0, after_orders(0.3, 1, 2, 3, 4)).case()


@shop("listed")
def mostly_at_the_till(rng: Generator) -> Case:
    return World.play(rng, habit=lambda orders, _: 0.0015 + 0.25 * orders).case()


@shop("listed")
def returned_sofa(rng: Generator) -> Case:
    world = World.play(rng, 0, after_orders(0.2, 0))
    sofas = world.lines.loc[_line_of_acting(world)].assign(category="Sofa")
    sofas["amount"] = rng.choice([450.0, 800.0], len(sofas))
    world.lines = pd.concat([world.lines, sofas], ignore_index=True)
    back = sofas[::4]
    share = rng.choice([1, 0.5], len(back))
    world.add(
        back["who"], back["day"] + rng.integers(15, 50, len(back)), -share * back["amount"], "Sofa"
    )
    return _first_purchase(world, "Sofa")


@shop("listed")
def stray_dates(rng: Generator) -> Case:
    world = World.play(rng)
    world.lines.loc[[0, 1, 2], "day"] = [-19359, -4000, 27000]
    return world.case()


@shop("listed")
def late_tail(rng: Generator) -> Case:
    world = World.play(rng, 1.0)
    truth, day = world.effect(), world.lines["day"]
    world.lines = world.lines[(day < END) & ~((day >= END - 21) & world.some(0.6))]
    return world.case(truth)


@shop("listed")
def guests_share_an_id(rng: Generator) -> Case:
    world = World.play(rng)
    world.add(np.full(2500, 99_999), rng.integers(0, LAST, 2500), rng.gamma(6, 8, 2500), "Food")
    return world.case()


@shop("listed")
def undated_tier(rng: Generator) -> Case:
    world = World.play(rng)
    late = world.lines[world.lines["day"] >= AS_OF]
    spend = np.bincount(late["who"], late["amount"], len(world.acted))
    is_gold = (spend > np.quantile(spend, 0.75)) | (
        (world.acted >= 0) & (rng.random(len(spend)) < 0.5)
    )
    world.customers = _customers(world, tier=np.where(is_gold, "gold", "basic"))
    return world.case()


@shop("listed")
def undated_order_count(rng: Generator) -> Case:
    world = World.play(rng)
    orders = world.lines.drop_duplicates("order_id")["who"]
    world.customers = _customers(world, orders=np.bincount(orders, minlength=len(world.acted)))
    return world.case()


@shop("listed")
def overlapping_exports(rng: Generator) -> Case:
    whole = World.play(rng).case()
    (_, lines), *others = whole.files
    parts = lines[lines["occurred_at"] < "2023-10-15"], lines[lines["occurred_at"] >= "2023-08-01"]
    return replace(whole, files=[*(("transactions", part) for part in parts), *others])


@shop("listed")
def gap_in_the_sales(rng: Generator) -> Case:
    world = World.play(rng, 1.0)
    truth = world.effect()
    world.lines = world.lines[~world.lines["day"].between(OUTCOME + 30, OUTCOME + 42)]
    return world.case(truth)


@shop("listed")
def stopped_events(rng: Generator) -> Case:
    world = World.play(rng, 1.0)
    early = world.takers[world.acted[world.takers] < AS_OF + 12]
    world.events = world.events[world.events["day"] < AS_OF + 12]
    world.lines["is_extra"] &= world.lines["who"].isin(early)
    return world.case(world.effect() * len(world.takers) / len(early))


@shop("listed")
def repeated_lines(rng: Generator) -> Case:
    world = World.play(rng, 1.0)
    truth, again = world.effect(), world.lines[world.lines["day"].between(OUTCOME, OUTCOME + 40)]
    world.lines = pd.concat([world.lines, again], ignore_index=True)
    return world.case(truth)


@shop("listed")
def members_stop_buying_as_guests(rng: Generator) -> Case:
    world = World.play(rng, 0)
    since = world.acted[world.lines["who"]]
    world.lines.loc[world.some(0.25) & ~((since >= 0) & (world.lines["day"] > since)), "who"] = -1
    return world.case()
