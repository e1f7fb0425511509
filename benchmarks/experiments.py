"""How often an experiment's intervals cover a planted effect, and how much the features help.

python -m benchmarks.experiments --replications 200
"""

import argparse
import multiprocessing
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

import liftmart

Scenario = tuple[pd.DataFrame, dict[str, Any], float]  # a table, its keys, and the true effect
Random = np.random.Generator


def _people(rng: Random, n: int, chance: Any = 0.5) -> pd.DataFrame:
    table = pd.DataFrame(rng.normal(size=(n, 4)), columns=list("abce"))
    return table.assign(d=(rng.random(n) < chance).astype(int))


def linear(rng: Random, n: int = 2000) -> Scenario:
    t = _people(rng, n)
    y = 2 * t.a + t.b + t.d * (1 + t.c) + rng.normal(size=n)
    return t.assign(y=y), {"assignment_shares": {"0": 1, "1": 1}}, 1.0


def tiny(rng: Random) -> Scenario:
    return linear(rng, 100)


def skewed_with_a_small_holdout(rng: Random) -> Scenario:
    t = _people(rng, 5000, 0.95)
    buys = rng.random(5000) < 0.2
    return (
        t.assign(y=buys * np.exp(t.a + 0.5 * rng.normal(size=5000)) * (1 + 0.2 * t.d)),
        {},
        0.04 * np.exp(0.625),
    )


def rare_rate(rng: Random) -> Scenario:
    t = _people(rng, 5000)
    return t.assign(y=(rng.random(5000) < 0.04 * expit(2 * t.a) + 0.01 * t.d).astype(int)), {}, 0.01


def ratio(rng: Random) -> Scenario:
    t = _people(rng, 3000)
    orders = rng.poisson(np.exp(0.5 * t.a + 0.3 * t.d))
    spend = orders * (20 + 2 * t.d + 3 * t.b + rng.normal(0, 5, 3000))
    return t.assign(y=spend, n=orders), {"target_column": {"ratio": ["y", "n"]}}, 2.0


def sixty_clusters(rng: Random) -> Scenario:
    t, store = _people(rng, 3000), rng.choice(60, 3000, p=rng.dirichlet(np.full(60, 4)))
    t = t.assign(store=store, d=rng.permutation(60)[store] % 2, b=rng.normal(size=60)[store])
    y = t.a + t.b + t.d + 0.5 * rng.normal(size=60)[store] + rng.normal(size=3000)
    return t.assign(y=y), {"cluster_column": "store", "assignment_shares": {"0": 1, "1": 1}}, 1.0


def unequal_chances(rng: Random) -> Scenario:
    t = _people(rng, 3000)
    t["p"] = 0.1 + 0.8 * expit(2 * t.a)
    t["d"] = (rng.random(3000) < t.p).astype(int)
    y = 2 * np.abs(t.a) + t.a + t.d * (1 + t.a) + rng.normal(size=3000)
    return t.assign(y=y), {"probability_column": "p"}, 1.0


SCENARIOS = [
    linear,
    tiny,
    skewed_with_a_small_holdout,
    rare_rate,
    ratio,
    sixty_clusters,
    unequal_chances,
]


def replicate(scenario: Callable[[Random], Scenario], seed: int) -> dict[str, Any]:
    table, keys, truth = scenario(np.random.default_rng(seed))
    spec = {"design": "experiment", "treatment_column": "d", "target_column": "y"}
    quick = {
        "model_stages": [{"stage": "heterogeneity", "method": "none"}],
        "cross_fitting": {"repeats": 1},
    }
    rows = liftmart.estimate(table, spec | quick | keys).att_by_method.set_index("method")
    ours = rows.loc["doubly_robust"]
    return {
        "scenario": scenario.__name__,
        "covers": ours.ci_low < truth < ours.ci_high,
        "is_ok": ours.status == "ok",
        "error": (ours.estimate - truth) ** 2,
        "naive_error": (rows.estimate["naive"] - truth) ** 2,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replications", type=int, default=200)
    jobs = [(one, seed) for one in SCENARIOS for seed in range(parser.parse_args().replications)]
    with multiprocessing.get_context("spawn").Pool() as pool:
        means = (
            pd.DataFrame(pool.starmap(replicate, jobs, 20)).groupby("scenario", sort=False).mean()
        )
    means["error_over_naive"] = np.sqrt(means.pop("error") / means.pop("naive_error"))
    print(means.round(3).to_string())


if __name__ == "__main__":
    main()
