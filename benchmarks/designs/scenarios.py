"""Tables with a planted effect. Each has the columns x0, x1 and so on, and the outcome y."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from liftmart.arrays import Array

Random = np.random.Generator
PANEL = {
    "design": "difference_in_differences",
    "id_column": "unit",
    "time_column": "t",
    "first_treated_column": "g",
}
INSTRUMENT = {"design": "instrument", "instrument_column": "z", "treatment_column": "d"}
DOSE = {"design": "dose", "treatment_column": "d"}


class Case(NamedTuple):
    table: pd.DataFrame
    keys: dict[str, Any]
    truth: float
    curve: Callable[[Any], Any] | None = None  # the true effect at each period or dose


def _features(x: Array) -> pd.DataFrame:
    return pd.DataFrame(x).add_prefix("x")


def _driver(x: Array, is_linear: bool) -> Array:
    """What moves both the action and the outcome. Its spread is about 1."""
    if is_linear:
        return np.asarray(0.8 * x[:, 0] + 0.6 * x[:, 1])
    return np.asarray(1.2 * np.abs(x[:, 0]) - 1.46 + (x[:, 1] > 0) + 0.6 * np.sin(2 * x[:, 2]))


def _clustered(clusters: int) -> dict[str, Any]:
    return {"cluster_column": "store"} if clusters else {}


def panel(
    rng: Random,
    n: int = 1500,
    periods: int = 6,
    starts: tuple[int, ...] = (3, 4, 5),
    width: int = 4,
    is_linear: bool = True,
    growth: float = 0.0,
    clusters: int = 0,
    absent: float = 0.0,
) -> Case:
    x, t = rng.normal(size=(n, width)), np.arange(1, periods + 1)
    driver, store = _driver(x, is_linear), rng.integers(clusters or 1, size=n)
    g = np.where(rng.random(n) < expit(driver), rng.choice(starts, n), 0)
    y = 2 * (g > 0)[:, None] + rng.normal(size=(n, 1)) + 0.3 * driver[:, None] * t + np.sin(t)
    if clusters:
        g = np.where(np.arange(clusters) % 2, rng.choice(starts, clusters), 0)[store]
        y += rng.normal(0, 0.3, (clusters, periods))[store]

    def effect(since: Any) -> Any:
        return (since >= 0) * (1 + growth * since)

    y += effect(t - g[:, None]) * (g > 0)[:, None] + rng.normal(size=y.shape)
    rows = np.repeat(np.arange(n), periods)
    table = _features(x[rows]).assign(unit=rows, t=np.tile(t, n), g=g[rows], y=y.ravel())
    table = table.assign(store=store[rows]) if clusters else table
    since = np.concatenate([np.arange(periods - start + 1) for start in starts])
    kept = table[rng.random(len(table)) >= absent] if absent else table
    return Case(kept, PANEL | _clustered(clusters), effect(since).mean(), effect)


def offer(
    rng: Random,
    n: int = 2000,
    width: int = 4,
    is_linear: bool = True,
    compliers: float = 0.5,
    clusters: int = 0,
) -> Case:
    """Those who would act anyway spend more, and gain more, than the compliers do."""
    x, keenness = rng.normal(size=(n, width)), rng.random(n)
    driver, store = _driver(x, is_linear), rng.integers(clusters or 1, size=n)
    z = store % 2 if clusters else (rng.random(n) < 0.1 + 0.8 * expit(driver)).astype(int)
    always = keenness > 0.8
    d = (always | (z * keenness > 0.8 - compliers)).astype(int)
    y = 2 * driver + 3 * keenness + d * (2 + always) + rng.normal(size=n)
    table = _features(x).assign(z=z, d=d, y=y)
    if clusters:
        table = table.assign(store=store, y=y + rng.normal(0, 0.3, clusters)[store])
    return Case(table, INSTRUMENT | _clustered(clusters), 2.0)


def discount(
    rng: Random,
    n: int = 2000,
    width: int = 4,
    is_linear: bool = True,
    clusters: int = 0,
    bend: float = 0.0,
) -> Case:
    x = rng.normal(size=(n, width))
    driver, store = _driver(x, is_linear), rng.integers(clusters or 1, size=n)
    d = 10 + 2 * driver + 3 * (rng.normal(size=clusters)[store] if clusters else rng.normal(size=n))
    if clusters:
        d -= 2 * driver

    def effect(dose: Any) -> Any:
        return 0.5 * dose - bend * (dose - 10) ** 2

    y = 3 * driver + effect(d) + 2 * rng.normal(size=n)
    table = _features(x).assign(d=d, y=y)
    if clusters:
        table = table.assign(store=store, y=y + rng.normal(0, 0.6, clusters)[store])
    return Case(table, DOSE | _clustered(clusters), 0.5, effect)


SCENARIOS: dict[str, Callable[[Random], Case]] = {
    "panel, growing effect": partial(panel, growth=0.5),
    "panel, nonlinear": partial(panel, is_linear=False),
    "panel, 16 clusters": partial(panel, clusters=16),
    "panel, 20% of rows absent": partial(panel, absent=0.2),
    "instrument, nonlinear": partial(offer, is_linear=False),
    "instrument, weak": partial(offer, compliers=0.06),
    "instrument, 20 clusters": partial(offer, clusters=20),
    "dose, nonlinear": partial(discount, is_linear=False),
    "dose, diminishing": partial(discount, bend=0.04),
    "dose, 20 clusters": partial(discount, clusters=20),
}
