"""Tables with one row for each customer. The action adds 10 to spend, unless a shop says not."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.special import expit

from benchmarks.shops.case import Case, shop
from liftmart.arrays import Array

ROWS = 8000


def customers(rng: Generator, hidden: Array | float = 0.0) -> pd.DataFrame:
    """`hidden` raises both the chance of joining and spend."""
    age, past = rng.integers(18, 80, ROWS), rng.gamma(4, 50, ROWS).round(2)
    joined = rng.random(ROWS) < expit(-2 + 0.01 * age + 0.003 * past + 0.7 * hidden)
    spend = 100 + 0.3 * age + 0.4 * past + 18 * hidden + 10 * joined + rng.normal(0, 20, ROWS)
    columns = {
        "age": age,
        "past_spend": past,
        "joined": joined.astype(int),
        "spend": spend.round(2),
    }
    return pd.DataFrame({"customer_id": [f"k{i}" for i in rng.permutation(ROWS)], **columns})


def case(table: pd.DataFrame, truth: float = 10.0, **keys: Any) -> Case:
    spec = {
        "table": "customer_table",
        "id_column": "customer_id",
        "treatment_column": "joined",
        "target_column": "spend",
    }
    return Case([("customer_table", table)], spec | keys, {"joined": truth})


def _in_places(rng: Generator, n_places: int) -> tuple[pd.DataFrame, Array]:
    place = rng.integers(n_places, size=ROWS)
    codes = rng.choice(np.arange(10_000, 99_999), n_places, replace=False)
    return customers(rng, rng.normal(size=n_places)[place]), codes[place]


@shop("clean")
def plain_table(rng: Generator) -> Case:
    return case(customers(rng))


@shop("clean")
def harmless_columns(rng: Generator) -> Case:
    names = [f"person{i}@example.invalid" for i in range(ROWS)]
    more = {"email": names, "row": np.arange(ROWS), "zip": rng.integers(1000, 4000, ROWS)}
    return case(customers(rng).assign(**more))


@shop("clean")
def nearly_everyone_stays(rng: Generator) -> Case:
    table = customers(rng)
    chance = expit(2 + 0.005 * table["past_spend"])
    gain = 0.5 * (1 - chance)
    table["stayed"] = np.where(rng.random(ROWS) < chance + gain * table["joined"], "Yes", "No")
    return case(
        table.drop(columns="spend"), gain[table["joined"] == 1].mean(), target_column="stayed"
    )


@shop("listed")
def zip_as_number(rng: Generator) -> Case:
    table, codes = _in_places(rng, 300)
    return case(table.assign(area=codes))


@shop("listed")
def postcode_as_text(rng: Generator) -> Case:
    table, codes = _in_places(rng, 1000)
    return case(table.assign(postcode=[f"N{code}X" for code in codes]))


@shop("listed")
def product_of_features(rng: Generator) -> Case:
    x = rng.normal(size=(40, ROWS))
    return case(customers(rng, x[7] * x[23]).assign(**{f"x{j}": x[j].round(4) for j in range(40)}))


@shop("listed")
def time_in_nanoseconds(rng: Generator) -> Case:
    tenure = rng.normal(size=ROWS)
    return case(customers(rng, tenure).assign(first_seen=(1.6e18 - 2e16 * tenure).astype("int64")))


@shop("listed")
def code_for_missing(rng: Generator) -> Case:
    table = customers(rng)
    is_lost = rng.random(ROWS) < np.where(table["joined"], 0.01, 0.04)
    return case(table.assign(spend=table["spend"].mask(is_lost, 99999)))


@shop("listed")
def saved_row_number(rng: Generator) -> Case:
    return case(customers(rng).sort_values("spend").assign(n=1 + np.arange(ROWS)))


@shop("listed")
def visits_after_joining(rng: Generator) -> Case:
    table = customers(rng)
    visits = rng.poisson(0.5 + 0.25 * table["joined"])
    return case(table.assign(visits=visits, spend=rng.gamma(4 * visits, 10).round(2)))
