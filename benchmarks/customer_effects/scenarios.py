"""Tables in which each customer's true effect is known. This needs only NumPy and pandas."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

Random = np.random.Generator


class World(NamedTuple):
    table: pd.DataFrame  # x0, x1 and so on, d and y
    effect: Any
    is_randomised: bool = False


def _world(rng: Random, x: Any, chance: Any, untreated: Any, effect: Any, noise: Any = 1) -> World:
    d = (rng.random(len(x)) < chance).astype(int)
    y = untreated + d * effect + noise * rng.normal(size=len(x))
    table = pd.DataFrame(x).add_prefix("x").assign(d=d, y=y)
    return World(table, effect + np.zeros(len(x)), np.isscalar(chance))


def _normal(rng: Random, n: int, width: int) -> Any:
    return rng.normal(size=(n, width))


# The learner's constants were chosen with these in view.
def one_line(rng: Random) -> World:
    x = _normal(rng, 2000, 8)
    return _world(rng, x, expit(x[:, 0] - 0.5), 2 * x[:, 0] + x[:, 1], 1 + 0.5 * x[:, 2])


def weak_and_confounded(rng: Random) -> World:
    x = _normal(rng, 2000, 8)
    base = 3 * np.abs(x[:, 0]) + 2 * x[:, 1]
    return _world(rng, x, expit(0.6 * base - 1.5), base, 1 + 0.2 * x[:, 2] + 0.3 * (x[:, 3] > 0))


def corner(rng: Random) -> World:
    x = _normal(rng, 3000, 8)
    return _world(rng, x, 0.5, x[:, 0], 2.0 * ((x[:, 1] > 0.3) & (x[:, 2] > -0.5)))


def many_small(rng: Random) -> World:
    x = _normal(rng, 2000, 20)
    return _world(rng, x, expit(x[:, 0] / 2), x[:, :5].sum(axis=1), 1 + 0.12 * x[:, 5:].sum(axis=1))


def in_proportion(rng: Random) -> World:
    x = _normal(rng, 4000, 6)
    base = np.exp(3 + 0.7 * x[:, 0] + 0.3 * x[:, 1])
    return _world(rng, x, expit(x[:, 0] - 1), base, base * (0.1 + 0.2 * (x[:, 2] > 0)), base / 2)


# These changed no estimate, but the intervals were widened with them in view. The first four are
# Nie and Wager's.
def hard_nuisance(rng: Random) -> World:
    x = rng.random((2000, 6))
    wave = np.sin(np.pi * x[:, 0] * x[:, 1])
    effect, base = (x[:, 0] + x[:, 1]) / 2, wave + 2 * (x[:, 2] - 0.5) ** 2 + x[:, 3] + x[:, 4] / 2
    return _world(rng, x, np.clip(wave, 0.1, 0.9), base - effect / 2, effect)


def trial(rng: Random) -> World:
    x = _normal(rng, 2000, 6)
    base = np.maximum(np.maximum(x[:, 0] + x[:, 1], x[:, 2]), 0) + np.maximum(x[:, 3] + x[:, 4], 0)
    effect = x[:, 0] + np.logaddexp(0, x[:, 1])
    return _world(rng, x, 0.5, base - effect / 2, effect)


def constant(rng: Random) -> World:
    x = _normal(rng, 2000, 6)
    return _world(rng, x, expit(-x[:, 1] - x[:, 2]), 2 * np.logaddexp(0, x[:, :3].sum(axis=1)), 1)


def unrelated_arms(rng: Random) -> World:
    x = _normal(rng, 2000, 6)
    one, other = np.maximum(x[:, :3].sum(axis=1), 0), np.maximum(x[:, 3] + x[:, 4], 0)
    return _world(rng, x, 1 / (1 + np.exp(-x[:, 0]) + np.exp(-x[:, 1])), other, one - other)


def two_sigmoids(rng: Random) -> World:
    """Wager and Athey's."""
    x = rng.random((2000, 6))
    return _world(rng, x, 0.5, 0, (1 + expit(20 * (x[:, :2] - 1 / 3))).prod(axis=1))


def targeted_selection(rng: Random) -> World:
    """After Hahn, Murray and Carvalho's."""
    x = np.column_stack(
        [_normal(rng, 1000, 3), rng.integers(2, size=1000), rng.integers(3, size=1000)]
    )
    base = -6 + np.array([2, -1, -4])[x[:, 4].astype(int)] + 6 * np.abs(x[:, 2] - 1)
    chance = 0.1 + 0.8 * expit(2 * (base - base.mean()) / base.std() - x[:, 0] / 2)
    return _world(rng, x, chance, base, 1 + 2 * x[:, 1] * x[:, 3])


def conversion(rng: Random) -> World:
    x = _normal(rng, 8000, 8)
    odds, d = x[:, 0] - 2 + x[:, 1] / 2, rng.integers(2, size=8000)
    gain = 0.8 * (x[:, 2] > -0.3) - 0.2
    table = (
        pd.DataFrame(x)
        .add_prefix("x")
        .assign(d=d, y=1 * (rng.random(8000) < expit(odds + d * gain)))
    )
    return World(table, expit(odds + gain) - expit(odds), True)


def rare_and_wide(rng: Random) -> World:
    x = _normal(rng, 6000, 40)
    effect = 1 + np.sin(2 * x[:, 3]) + 0.4 * x[:, 0]
    return _world(rng, x, expit(x[:, 0] - 3), x[:, :3].sum(axis=1), effect)


def faint(rng: Random) -> World:
    x = _normal(rng, 1500, 10)
    base = 2 * x[:, 0] + x[:, 1] ** 2
    return _world(rng, x, expit(base / 2 - 0.5), base, 1 + 0.3 * np.tanh(x[:, 0] + x[:, 4]), 2)


# Nothing was chosen with these in view.
def lapsing(rng: Random) -> World:
    x = np.column_stack([rng.exponential(60, 3000), rng.poisson(4, 3000), _normal(rng, 3000, 5)])
    effect = 3 * np.exp(-(((x[:, 0] - 70) / 50) ** 2))
    return _world(rng, x, expit(0.2 * x[:, 1] - 1.5), x[:, 1] - x[:, 0] / 50, effect, 2)


def three_tiers(rng: Random) -> World:
    x = np.column_stack([rng.integers(3, size=2500), _normal(rng, 2500, 9)])
    effect = np.array([0, 2, 0.5])[x[:, 0].astype(int)]
    return _world(rng, x, expit(x[:, 1] / 2 + x[:, 0] / 2 - 1), x[:, 1] + x[:, 2] ** 2, effect)


def crossing(rng: Random) -> World:
    x = _normal(rng, 3000, 10)
    return _world(rng, x, 0.3, x[:, 2] + x[:, 3], 0.5 + 0.6 * x[:, 0] * x[:, 1])


def alike_features(rng: Random) -> World:
    x = _normal(rng, 2500, 1) + 0.7 * _normal(rng, 2500, 12)
    return _world(rng, x, expit(x[:, 0] - 1), x[:, :4].sum(axis=1), 1 + 0.3 * x[:, 6:9].sum(axis=1))


def saturating(rng: Random) -> World:
    x = np.exp(0.6 * _normal(rng, 3000, 6))
    effect = 2 * np.minimum(x[:, 0], 1.5) - x[:, 1] / 2
    return _world(rng, x, expit(np.log(x[:, 0]) - 0.5), 3 * x[:, 0] + x[:, 2], effect, x[:, 0])


def small_niche(rng: Random) -> World:
    x = _normal(rng, 4000, 8)
    return _world(rng, x, 0.5, x[:, 0] - x[:, 1], 0.2 + 2.5 * (x[:, 4] > 1.4))


def small_study(rng: Random) -> World:
    x = _normal(rng, 500, 6)
    return _world(rng, x, expit(x[:, 0] - 0.5), x[:, 0] + x[:, 1], 1 + 0.5 * np.abs(x[:, 1]))


def heavy_tails(rng: Random) -> World:
    x, noise = _normal(rng, 4000, 8), np.exp(0.7 * rng.normal(size=4000))
    effect = 1 + np.maximum(x[:, 0], x[:, 1])
    return _world(rng, x, expit(x[:, 2] - 1), 2 * x[:, 2], effect, noise)


SETS: dict[str, list[Callable[[Random], World]]] = {
    "tuned_on": [one_line, weak_and_confounded, corner, many_small, in_proportion],
    "widened_on": [
        hard_nuisance,
        trial,
        constant,
        unrelated_arms,
        two_sigmoids,
        targeted_selection,
        conversion,
        rare_and_wide,
        faint,
    ],
    "fresh": [
        lapsing,
        three_tiers,
        crossing,
        alike_features,
        saturating,
        small_niche,
        small_study,
        heavy_tails,
    ],
}
