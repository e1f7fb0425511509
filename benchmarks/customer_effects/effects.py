"""The error of the takers' effects, and how many of their intervals hold the true one.

    python -m benchmarks.customer_effects.effects liftmart --replications 10

The other tools are forest (EconML) and bcf (stochtree). They may be in an environment of their own.
"""

import argparse
from typing import Any

import numpy as np
from joblib import Parallel, delayed

from benchmarks.customer_effects.scenarios import SETS, World


def liftmart(world: World) -> Any:
    import liftmart

    spec = {"id_column": "index", "treatment_column": "d", "target_column": "y"}
    spec |= {"design": "experiment"} if world.is_randomised else {}
    htt = liftmart.estimate(world.table.reset_index(), spec).htt
    found = htt.set_index(htt["customer_id"].astype(int)).reindex(world.table.index)
    return found[["effect", "ci_low", "ci_high"]].to_numpy().T


def _columns(world: World) -> tuple[Any, Any, Any]:
    return tuple(
        part.to_numpy() for part in (world.table.filter(like="x"), world.table.d, world.table.y)
    )


def forest(world: World) -> Any:
    from econml.dml import CausalForestDML
    from lightgbm import LGBMClassifier, LGBMRegressor

    (x, d, y), small = _columns(world), {"verbose": -1, "n_jobs": 1, "learning_rate": 0.07}
    model = CausalForestDML(
        model_y=LGBMRegressor(num_leaves=12, **small),
        model_t=LGBMClassifier(num_leaves=6, n_estimators=60, **small),
        discrete_treatment=True,
        n_estimators=200,
        min_samples_leaf=20,
        cv=3,
        n_jobs=1,
        random_state=0,
    ).fit(y, d, X=x)
    return np.array([model.effect(x), *model.effect_interval(x)])


def bcf(world: World) -> Any:
    from stochtree import BCFModel

    (x, d, y), model = _columns(world), BCFModel()
    known = np.full(len(d), d.mean()) if world.is_randomised else None
    model.sample(x, d, y, known, general_params={"num_threads": 1, "random_seed": 0})
    draws = model.tau_hat_train.reshape(len(d), -1)
    return np.array([draws.mean(axis=1), *np.quantile(draws, [0.025, 0.975], axis=1)])


TOOLS = {tool.__name__: tool for tool in (liftmart, forest, bcf)}


def replicate(tool: str, scenario: Any, seed: int) -> tuple[float, float, float]:
    world = scenario(np.random.default_rng(seed))
    effect, low, high = TOOLS[tool](world)
    takers = (world.table.d == 1) & ~np.isnan(effect)
    covers = (low <= world.effect) & (world.effect <= high)
    errors = (effect - world.effect)[takers]
    return np.mean(errors**2), covers[takers].mean(), world.effect[takers].var()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tool", choices=TOOLS)
    parser.add_argument("--replications", type=int, default=10)
    parser.add_argument("--scenarios", choices=SETS, default="fresh")
    given = parser.parse_args()
    with Parallel(-1) as parallel:
        for scenario in SETS[given.scenarios]:
            jobs = (delayed(replicate)(given.tool, scenario, s) for s in range(given.replications))
            error, covers, spread = np.mean(parallel(jobs), axis=0)
            figures = f"RMSE {error**0.5:.3f}, covers {covers:.1%}, true spread {spread**0.5:.3f}"
            print(f"{scenario.__name__}: {figures}", flush=True)


if __name__ == "__main__":
    main()
