"""doubly_robust, ci_dml and ci_po: their error where the true effect is 0, and their time.

    python -m benchmarks.methods

All three get linear learners. A method's time is the fit and its own interval.
"""

import time

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.scenarios import SCENARIOS
from benchmarks.speed import LINEAR
from liftmart.effects import ci_po
from liftmart.in_memory import analyse_arrays

ROWS, REPLICATIONS = 50_000, 10
KEYS = {"model_stages": LINEAR, "cross_fitting": {"repeats": 1}}


def main() -> None:
    for scenario in ("linear", "convex"):
        errors: dict[str, list[float]] = {"doubly_robust": [], "ci_dml": [], "ci_po": []}
        closed_form = bootstrap = 0.0
        for seed in range(REPLICATIONS):
            rng = np.random.default_rng(seed)
            world = SCENARIOS[scenario][1](rng, ROWS)
            took = (rng.random(ROWS) < world.propensity).astype(int)
            started = time.process_time()
            found = analyse_arrays(world.x, took, world.untreated, KEYS)
            fitted = time.process_time()
            keys = found.study.keys.model_copy(update={"ci_po": True})
            binned = ci_po.estimate_all(
                found.blocks, found.study.model_copy(update={"keys": keys}), found.fits
            )
            closed_form, bootstrap = (
                closed_form + fitted - started,
                bootstrap + time.process_time() - fitted,
            )
            errors["ci_po"].append(binned[0, 0].value)
            for method in ("doubly_robust", "ci_dml"):
                errors[method].append(found.method(method)["estimate"])
        print(scenario, {method: round(float(np.abs(e).mean()), 3) for method, e in errors.items()})
        print(
            f"  both closed forms {closed_form / REPLICATIONS:.2f} s, ci_po"
            f" {bootstrap / REPLICATIONS:.2f} s"
        )


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
