"""How often a result is `ok` and wrong, on whole files through the real loader and dbt.

    python -m benchmarks.shops build/shops --seeds 1 2

Finished shops are kept in the folder, so an interrupted run carries on.
"""

import argparse
import json
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
from dbt.cli.main import dbtRunner

from benchmarks.shops import listed, tables, unlisted  # noqa: F401  They register their shops.
from benchmarks.shops.case import SHOPS
from liftmart.cli.project import open_catalog
from liftmart.cli.scaffold import scaffold
from liftmart.errors import LiftmartError
from liftmart.loading.load import load
from liftmart.loading.request import Request

COLUMNS = ["action", "estimate", "std_error", "ci_low", "ci_high", "status", "status_code"]
# One core and no replanning suit files this small, and let several seeds run side by side.
SETTINGS = {
    "spark.master": "local[1]",
    "spark.driver.memory": "3g",
    "spark.sql.shuffle.partitions": "1",
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.codegen.cache.maxEntries": "5000",
    "spark.sql.maxPlanStringLength": "1000",
}
OUTPUT = {"type": "sparkpy", "schema": "liftmart", "threads": 2, "server_side_parameters": SETTINGS}
PROFILE = {"liftmart": {"target": "small", "outputs": {"small": OUTPUT}}}


def analyse(project: Path, name: str, seed: int) -> pd.DataFrame:
    """The shop's results beside the truth. A refused file or a blocked run has no estimate."""
    case = SHOPS[name][1](np.random.default_rng([zlib.crc32(name.encode()), seed]))
    catalog, label = open_catalog(project, None), f"{name} {seed}"
    catalog.spark.sql("drop table if exists customers")
    (project / "specs" / "shop.json").write_text(json.dumps(case.spec | {"analysis_name": label}))
    found, file = pd.DataFrame(columns=COLUMNS), project / "file.csv"
    try:
        for position, (table, rows) in enumerate(case.files):
            rows.to_csv(file, index=False)
            append = table in dict(case.files[:position])
            load(catalog, Request(table, file), append, project / "warehouse" / "scratch")
    except LiftmartError as error:
        print(f"{label}: {error}")
    else:
        place = ["--project-dir", str(project), "--profiles-dir", str(project)]
        dbtRunner().invoke(["run", "--quiet", "--select", "+liftmart_att", *place])
        att = catalog.read("att")
        found = pd.DataFrame(
            att.where(att.analysis_name == label).select(COLUMNS).collect(), columns=COLUMNS
        )
    truth = pd.DataFrame({"action": list(case.truth), "truth": list(case.truth.values())})
    return truth.merge(found, how="left").fillna({"status": "stopped"}).assign(shop=name, seed=seed)


def report(results: pd.DataFrame) -> None:
    errors = (results["estimate"] - results["truth"]).astype(float) / results["std_error"]
    is_ok = results["status"] == "ok"
    judged = results.assign(
        group=[SHOPS[name][0] for name in results["shop"]],
        ok=is_ok,
        ok_and_wrong=is_ok & (errors.abs() > 3),
        ok_and_covers=is_ok & results["truth"].between(results["ci_low"], results["ci_high"]),
        errors=errors.round(1),
        verdict=results["status_code"].fillna(results["status"]),
    )
    real = judged[judged["action"] != "nothing"].groupby(["group", "shop"], sort=False)
    listing = {
        "errors": lambda e: " ".join(map(str, e)),
        "verdict": lambda v: " ".join(sorted(set(v))),
    }
    print(real.agg({"truth": "mean", "estimate": "mean", **listing}).round(2).to_string())
    counts = (
        judged.assign(results=1)
        .groupby("group")[["results", "ok", "ok_and_covers", "ok_and_wrong"]]
        .sum()
    )
    print(
        f"\n{counts.to_string()}\n\nok and over 3 standard errors from the truth:"
        f" {judged['ok_and_wrong'].mean():.1%}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--shops", nargs="+", default=list(SHOPS), choices=list(SHOPS))
    args = parser.parse_args()
    folder, results = args.folder.resolve(), []
    project = folder / f"project-{args.seeds[0]}"
    scaffold(project)
    (project / "profiles.yml").write_text(json.dumps(PROFILE))
    for seed in args.seeds:
        for name in args.shops:
            if not (saved := folder / f"{name}-{seed}.csv").exists():
                analyse(project, name, seed).to_csv(saved, index=False)
            results.append(pd.read_csv(saved))
    report(pd.concat(results, ignore_index=True))


if __name__ == "__main__":
    main()
