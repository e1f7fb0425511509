"""Simulated studies with a known effect, each hard in its own way."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import expit

from liftmart.arrays import Array

Rng = np.random.Generator


@dataclass(frozen=True)
class World:
    x: Array  # (rows, features)
    propensity: Array
    untreated: Array  # the outcome without the action
    effect: Array
    cluster: Array | None = None


def _correlated(rng: Rng, n: int, p: int = 12) -> Array:
    return 0.9 * rng.normal(size=(n, p)) + 0.44 * rng.normal(size=(n, 1))


def _linear(rng: Rng, n: int, intercept: float = -1.0, selection: float = 1.0) -> World:
    x = _correlated(rng, n)
    propensity = expit(intercept + selection * (0.6 * x[:, 0] + 0.4 * x[:, 1] - 0.3 * x[:, 2]))
    untreated = 2 * x[:, 0] + x[:, 1] + 0.5 * x[:, 3] + rng.normal(0, 2, n)
    return World(x, propensity, untreated, np.ones(n))


def _varying(rng: Rng, n: int) -> World:
    base = _linear(rng, n)
    return World(base.x, base.propensity, base.untreated, 4 * base.propensity)


def _heavy_tails(rng: Rng, n: int) -> World:
    wealth = rng.normal(size=(n, 1))
    x = np.exp(0.7 * wealth + 0.6 * rng.normal(size=(n, 10)))
    propensity = expit(-1.5 + 0.6 * np.log(x[:, 0]) + 0.3 * np.log(x[:, 1]))
    untreated = (20 * x[:, 0] + 10 * x[:, 2]) * rng.lognormal(-0.32, 0.8, n)
    return World(x, propensity, untreated, 0.15 * untreated)


def _zero_inflated(rng: Rng, n: int, buyers: float = -2.5, takers: float = -1.5) -> World:
    x = _correlated(rng, n, 8)
    buys = rng.random(n) < expit(buyers + 0.7 * x[:, 0])
    untreated = buys * rng.gamma(2, 25, n)
    return World(x, expit(takers + 0.6 * x[:, 0] + 0.3 * x[:, 1]), untreated, 0.3 * untreated)


def _convex(rng: Rng, n: int) -> World:
    base = _linear(rng, n)
    untreated = 3 * np.exp(0.6 * base.x[:, 0] + 0.3 * base.x[:, 1]) + rng.normal(0, 2, n)
    return World(base.x, base.propensity, untreated, base.effect)


def _nonlinear(rng: Rng, n: int) -> World:
    x = _correlated(rng, n, 8)
    bend, cross = np.abs(x[:, 0]) - 0.8, np.tanh(x[:, 1] * x[:, 2])
    untreated = 2 * bend + 1.5 * cross + np.sin(2 * x[:, 3]) + x[:, 4] + rng.normal(0, 2, n)
    propensity = expit(-1 + 0.8 * bend + 0.6 * cross + 0.3 * x[:, 4])
    return World(x, propensity, untreated, 1 + 0.5 * x[:, 4])


def _steps(rng: Rng, n: int) -> World:
    x = _correlated(rng, n, 8)
    tier, lapsed = x[:, 0] > 0.7, (x[:, 1] < -0.3) & (x[:, 2] < 0.5)
    untreated = 4 * tier - 3 * lapsed + rng.normal(0, 2, n)
    return World(x, expit(-1.2 + 1.2 * tier - 0.9 * lapsed), untreated, 1.0 + tier)


def _wide(rng: Rng, n: int) -> World:
    x = _correlated(rng, n, 150)
    weights = 1 / np.arange(1, 151)
    signs = np.where(np.arange(150) % 3 == 2, -1, 1)
    untreated = x @ (weights * signs) + rng.normal(0, 2, n)
    return World(x, expit(-1 + 0.4 * (x @ weights)), untreated, np.ones(n))


def _clustered(rng: Rng, n: int) -> World:
    cluster = np.arange(n) // 20
    shared = rng.normal(size=(cluster[-1] + 1, 4))[cluster]
    x = np.column_stack([shared[:, :2], _correlated(rng, n, 6)])
    untreated = x[:, 0] + x[:, 2] + shared[:, 2] + rng.normal(0, 1.5, n)
    propensity = expit(-1 + 0.5 * x[:, 0] + 0.4 * x[:, 2] + 1.2 * shared[:, 3])
    return World(x, propensity, untreated, np.ones(n), cluster)


def _binary(rng: Rng, n: int) -> World:
    x = (_correlated(rng, n, 6) > 0.3).astype(float)
    chance, draw = expit(-1.5 + x[:, 0] + 0.8 * x[:, 1] * x[:, 2]), rng.random(n)
    untreated = (draw < chance).astype(float)
    effect = (draw < chance + 0.08) - untreated
    return World(x, expit(-1.3 + 0.9 * x[:, 0] + 0.6 * x[:, 1]), untreated, effect)


SCENARIOS: dict[str, tuple[int, Callable[[Rng, int], World]]] = {
    "linear": (3_000, _linear),
    "effect follows propensity": (3_000, _varying),
    "rare action": (21_000, lambda rng, n: _linear(rng, n, intercept=-5.6)),
    "heavy tails": (4_000, _heavy_tails),
    "zero-inflated": (5_000, _zero_inflated),
    "99.5% zeros, few takers": (21_000, lambda rng, n: _zero_inflated(rng, n, -5.5, -4.2)),
    "convex": (3_000, _convex),
    "nonlinear": (4_000, _nonlinear),
    "steps": (3_000, _steps),
    "wide and linear": (2_000, _wide),
    "poor overlap": (3_000, lambda rng, n: _linear(rng, n, intercept=-1.5, selection=2.5)),
    "clustered": (4_000, _clustered),
    "binary": (3_000, _binary),
    "small": (300, _linear),
}


def draw(name: str, seed: int, rows: int | None = None) -> tuple[World, Array, Array]:
    """One replication: the world, who took the action, and the outcome."""
    n, make = rows or SCENARIOS[name][0], SCENARIOS[name][1]
    rng = np.random.default_rng([list(SCENARIOS).index(name), seed])
    world = make(rng, n)
    took = (rng.random(n) < world.propensity).astype(np.int8)
    return world, took, world.untreated + took * world.effect


@cache
def population_att(name: str, max_propensity: float) -> float:
    """The mean effect on takers whose true propensity is at most the bound, over 4M customers."""
    total = weight = 0.0
    for seed in range(20):
        world = SCENARIOS[name][1](np.random.default_rng(seed), 200_000)
        chance = world.propensity * (world.propensity <= max_propensity)
        total, weight = total + chance @ world.effect, weight + chance.sum()
    return float(total / weight)
