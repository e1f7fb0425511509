"""What a list really earns, as a share of the most that any could, and whether it said so.

    python -m benchmarks.customer_effects.lists liftmart --replications 100

The other tools are policy_tree (EconML) and the meta-learners of causalml. Each learns from one
table and decides for another. They may be in an environment of their own.
"""

import argparse
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.special import softmax

ARMS, COSTS = ["none", "letter", "call"], np.array([0.0, 0.5, 1.0])


class Shop(NamedTuple):
    table: pd.DataFrame
    net: Any  # (customers, arms)


def shop(kind: str, rng: np.random.Generator, n: int = 4000) -> Shop:
    x = rng.normal(size=(n, 6))
    letter, call = {
        "lines": (0.5 + x[:, 0], 1 + x[:, 1] - 0.5 * x[:, 0]),
        "groups": (2.0 * (x[:, 2] > 0.5), 3.0 * ((x[:, 3] > 0) & (x[:, 0] < 0))),
        "chosen": (0.5 + np.sin(2 * x[:, 0]), np.abs(x[:, 1]) * 1.5),
        "weak": (0.7 + 0.15 * x[:, 0], 1.1 + 0.15 * x[:, 1]),
        "same for all": (0.8 + 0 * x[:, 0], 1.1 + 0 * x[:, 0]),
    }[kind]
    effects = np.column_stack([np.zeros(n), letter, call])
    chances = softmax((kind == "chosen") * 0.6 * x[:, [4, 0, 1]], axis=1)
    arm = (rng.random((n, 1)) > chances.cumsum(axis=1)[:, :2]).sum(axis=1)
    y = x[:, 0] + x[:, 4] + np.abs(x[:, 5]) + effects[np.arange(n), arm] + 1.5 * rng.normal(size=n)
    table = pd.DataFrame(x).add_prefix("x").assign(id=np.arange(n), arm=np.array(ARMS)[arm], y=y)
    return Shop(table, effects - COSTS)


def liftmart(kind: str, past: pd.DataFrame, others: pd.DataFrame) -> tuple[Any, Any]:
    import liftmart

    costs = dict(zip(ARMS[1:], COSTS[1:].tolist(), strict=True))
    spec = {"id_column": "id", "treatment_column": "arm", "control_value": "none"}
    spec |= {"target_column": "y", "design": "observational" if kind == "chosen" else "experiment"}
    result = liftmart.estimate(past, spec | {"targeting": {"cost": costs, "table": others}})
    listed = result.recommendations.astype({"customer_id": int}).sort_values("customer_id")
    promised = result.policy_value.query("is_chosen").iloc[0]
    return listed["action"].fillna("none").map(ARMS.index), (promised.ci_low, promised.ci_high)


def _trees(**more: Any) -> Any:
    from lightgbm import LGBMRegressor

    return LGBMRegressor(
        **{"num_leaves": 8, "learning_rate": 0.06, "verbose": -1, "n_jobs": 1} | more
    )


def policy_tree(kind: str, past: pd.DataFrame, others: pd.DataFrame) -> tuple[Any, Any]:
    from econml.policy import DRPolicyTree
    from sklearn.linear_model import LogisticRegression

    arm = past["arm"].map(ARMS.index).to_numpy()
    model = DRPolicyTree(
        model_regression=_trees(), model_propensity=LogisticRegression(), max_depth=3, cv=3
    ).fit(past["y"].to_numpy() - COSTS[arm], arm, X=past.filter(like="x").to_numpy())
    return model.predict(others.filter(like="x").to_numpy()), None


def meta_learner(name: str, kind: str, past: pd.DataFrame, others: pd.DataFrame) -> tuple[Any, Any]:
    from causalml.inference import meta
    from sklearn.linear_model import LogisticRegression

    x, new, arm = past.filter(like="x").to_numpy(), others.filter(like="x").to_numpy(), past["arm"]
    pairs = {a: arm.isin([a, "none"]) for a in ARMS[1:]}
    odds = {a: LogisticRegression().fit(x[rows], arm[rows] == a) for a, rows in pairs.items()}
    before, after = ({a: m.predict_proba(rows)[:, 1] for a, m in odds.items()} for rows in (x, new))
    model = getattr(meta, f"Base{name}Regressor")(_trees(), control_name="none")
    model.fit(X=x, treatment=arm.to_numpy(), y=past["y"].to_numpy(), p=before)
    effects = pd.DataFrame(model.predict(new, p=after), columns=model.t_groups).assign(none=0)
    return (effects[ARMS].to_numpy() - COSTS).argmax(axis=1), None


TOOLS = {"liftmart": liftmart, "policy_tree": policy_tree}
TOOLS |= {name: partial(meta_learner, name) for name in "STXR"}


def replicate(tool: str, kind: str, seed: int) -> list[float]:
    rng = np.random.default_rng(seed)
    past, next_month = shop(kind, rng), shop(kind, rng)
    chosen, interval = TOOLS[tool](kind, past.table, next_month.table.drop(columns=["arm", "y"]))
    net = next_month.net
    earned = net[np.arange(len(net)), chosen].mean()
    covers = interval[0] <= earned <= interval[1] if interval else np.nan
    return [earned, net.max(axis=1).mean(), net.mean(axis=0).max(), covers]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tools", choices=TOOLS, nargs="+")
    parser.add_argument("--replications", type=int, default=20)
    given = parser.parse_args()
    with Parallel(-1) as parallel:
        for kind in ("lines", "groups", "chosen", "weak", "same for all"):
            for tool in given.tools:
                found = parallel(
                    delayed(replicate)(tool, kind, s) for s in range(given.replications)
                )
                earned, most, single, covers = np.mean(found, axis=0)
                shares = f"earns {earned / most:.1%}, the best single choice {single / most:.1%}"
                print(f"{kind} | {tool}: {shares}, covers {covers:.0%}", flush=True)


if __name__ == "__main__":
    main()
