"""How often the intervals and bands cover a planted effect, and the error beside the peers'.

    python -m benchmarks.designs.accuracy --replications 200 --out build/designs

Each tool's results are kept in the folder, so an interrupted run carries on.
"""

import argparse
import multiprocessing
import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import liftmart
from benchmarks.designs.peers import peers_for, run_peer
from benchmarks.designs.scenarios import SCENARIOS, Case


def _ours(case: Case) -> dict[str, Any]:
    spec = case.keys | {"target_column": "y", "cross_fitting": {"repeats": 1}}
    findings = liftmart.estimate(case.table, spec)._analysis.summary.findings
    row = next(one.values for one in findings if one.values.get("is_headline"))
    points = pd.DataFrame(one.values for one in findings if one.kind in ("curve", "dose_response"))
    found = {"is_ok": row["status"] == "ok", "estimate": row.get("estimate", np.nan)}
    # A result that is withheld for a weak instrument stands for an interval with no bounds.
    found["covers"] = row.get("ci_low", -np.inf) <= case.truth <= row.get("ci_high", np.inf)
    if case.curve and len(points):
        truth = case.curve(points["period" if "period" in points else "dose"])
        truth -= 0 if "period" in points else truth[0]
        found["band_covers"] = truth.between(points["band_low"], points["band_high"]).all()
    return found


def replicate(scenario: str, tool: str, seed: int) -> dict[str, Any]:
    case = SCENARIOS[scenario](np.random.default_rng(seed))
    if tool == "liftmart":
        found = _ours(case)
    else:
        estimate, low, high = run_peer(tool, case)
        found = {
            "estimate": estimate,
            "covers": np.nan if np.isnan(low) else low < case.truth < high,
        }
    return {name: float(value) for name, value in found.items()} | {"truth": case.truth}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replications", type=int, default=200)
    parser.add_argument("--out", type=Path, default=Path("build/designs"))
    parser.add_argument("--only", default="", help="A part of a scenario's or a tool's name.")
    given = parser.parse_args()
    given.out.mkdir(parents=True, exist_ok=True)
    os.environ["OMP_NUM_THREADS"] = os.environ["LOKY_MAX_CPU_COUNT"] = "1"
    with multiprocessing.get_context("spawn").Pool() as pool:
        for scenario in SCENARIOS:
            is_shown = None
            for tool in ("liftmart", *peers_for(scenario)):
                file = given.out / f"{scenario}, {tool}, {given.replications}.csv"
                if given.only not in file.name:
                    continue
                if not file.exists():
                    jobs = [(scenario, tool, seed) for seed in range(given.replications)]
                    pd.DataFrame(pool.starmap(replicate, jobs, 5)).to_csv(file, index=False)
                rows = pd.read_csv(file)
                error = rows.pop("estimate") - rows.pop("truth")
                is_shown = error.notna() if is_shown is None else is_shown
                rmse = np.sqrt((error[is_shown] ** 2).mean())  # where liftmart gave an estimate
                more = {"shown": is_shown.mean(), "bias": error[is_shown].mean(), "rmse": rmse}
                figures = (f"{k} {v:.3f}" for k, v in (rows.mean().to_dict() | more).items())
                print(f"{scenario} | {tool}:", *figures, flush=True)


if __name__ == "__main__":
    main()
