"""`liftmart build` and `liftmart.estimate` give the same marts, for each design."""

import json
from datetime import date

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import liftmart
from liftmart.contracts import contracts
from liftmart.errors import LiftmartError

SHARED = {
    "table": "people",
    "id_column": "id",
    "segments": ["tier"],
    "cross_fitting": {"repeats": 1},
}
SPECS = {
    "chosen": SHARED
    | {
        "treatment_column": "joined",
        "target_column": "spend",
        "features": ["past", "risk_score"],
        "trimming": {"alpha": 0.2},
    },
    "assigned": SHARED
    | {
        "design": "experiment",
        "treatment_column": "arm",
        "control_value": "none",
        "assignment_shares": {"none": 0.2, "mail": 0.4, "call": 0.4},
        "target_column": ["spend", "came", {"ratio": ["spend", "orders"]}],
        "targeting": {
            "value_per_unit": 1,
            "cost": "price",
            "budget": 900,
            "holdout": 0.1,
            "table": "others",
        },
        "features": ["past"],
    },
    "offered": SHARED
    | {
        "design": "instrument",
        "instrument_column": "offered",
        "treatment_column": "accepted",
        "target_column": "spend",
        "features": ["past"],
        "weight_column": "stands_for",
    },
    "dosed": SHARED
    | {
        "design": "dose",
        "treatment_column": "discount",
        "target_column": "spend",
        "features": ["past"],
    },
    "staggered": SHARED
    | {
        "design": "difference_in_differences",
        "table": "months",
        "time_column": "month",
        "first_treated_column": "began",
        "target_column": "spend",
    },
}
# What says where and when a run was stored.
OF_THE_WAREHOUSE = [
    "run_id",
    "published_at",
    "started_at",
    "finished_at",
    "spec_file",
    "input_fingerprint",
    "spec",  # it names the table to decide for
]
KEYS = {
    "att": [],
    "arm_means": ["arm"],
    "arm_contrasts": ["compared_with"],
    "att_by_method": ["method"],
    "cautions": ["position"],
    "cohort_effects": ["cohort"],
    "complier_profiles": ["feature"],
    "dose_response": ["dose"],
    "effect_curve": ["period"],
    "effect_calibration": ["effect_group"],
    "effect_profiles": ["feature"],
    "effect_targeting": ["top_percent"],
    "feature_balance": ["feature"],
    "feature_importance": ["model", "feature"],
    "htt": ["customer_id"],
    "htt_history": ["customer_id"],
    "method_comparison": ["method"],
    "model_coefficients": ["model", "feature"],
    "model_fit": ["model", "sample"],
    "penalty_search": ["model", "learner", "penalty"],
    "policy_rules": ["rule_number"],
    "policy_value": ["policy", "budget"],
    "recommendations": ["customer_id"],
    "propensity_histogram": ["bin_low"],
    "quality_checks": ["check_name", "subject"],
    "segment_effects": ["segment", "segment_value"],
    "sensitivity_bounds": ["confounder_strength"],
    "targeting_value": ["top_percent"],
    "training_loss": ["model", "learner", "iteration"],
    "trimmed_customers": ["customer_id"],
}


@pytest.fixture(scope="module")
def people():
    rng, n = np.random.default_rng(0), 3000
    table = pd.DataFrame(
        {"id": range(n), "past": rng.normal(size=n), "risk_score": rng.random(n).round(2)}
    )
    table["tier"] = rng.choice(["gold", "plain"], n)
    table["arm"] = rng.choice(["none", "mail", "call"], n, p=[0.2, 0.4, 0.4])
    table["joined"] = (rng.random(n) < expit(table["past"])).astype(int)
    gain = table["joined"] * np.where(table["tier"] == "gold", 4, 1) + 2 * (table["arm"] == "call")
    table["spend"] = 10 + table["past"] + gain + rng.normal(size=n)
    table["offered"], table["stands_for"] = rng.choice(["no", "yes"], n), rng.integers(1, 4, n)
    table["accepted"] = (table["offered"] == "yes") & (table["past"] > 0)
    table["price"] = rng.choice([1.0, 3.0], n)
    table["discount"] = 5 * rng.integers(3, size=n)
    table["came"] = (rng.random(n) < 0.3).astype(int)
    return table.assign(orders=np.where(table["id"] % 30, 1 + rng.poisson(2, n), np.nan))


@pytest.fixture(scope="module")
def tables(people):
    months = pd.Series(pd.date_range("2024-01-01", periods=4, freq="MS").date, name="month")
    rows = people.loc[:499, ["id", "past", "tier"]].merge(months, "cross")
    rows["began"] = rows["id"].map(lambda number: [*months[2:], None][number % 3])
    has_begun = rows["month"] >= rows["began"].fillna(date.max)
    rows["spend"] = rows["past"] + has_begun + np.random.default_rng(0).normal(size=len(rows))
    return {
        "people": people,
        "months": rows,
        "others": people.loc[::2, ["id", "past", "tier", "price"]],
    }


@pytest.fixture(scope="module")
def project(new_project, tables):
    project = new_project("agreeing")
    for name, rows in tables.items():
        rows.to_parquet(project.folder / f"{name}.parquet")
        project.liftmart("load", name, project.folder / f"{name}.parquet")
    for name, spec in SPECS.items():
        project.write(f"specs/{name}.json", spec | {"analysis_name": name})
    project.said = project.liftmart("build")
    return project


@pytest.fixture(scope="module")
def results(tables):
    named = [spec | {"analysis_name": name} for name, spec in SPECS.items()]
    named[1]["targeting"] = named[1]["targeting"] | {"table": tables["others"]}
    return [liftmart.estimate(tables[spec["table"]], spec) for spec in named]


def test_the_build_shows_the_results_and_not_the_log(project):
    lines = project.said.splitlines()
    assert len(lines) < 30 and sum("95% interval" in line for line in lines) == 4 + 2 * 3
    assert "START" not in project.said and lines[-1].startswith("Done.")


def test_every_mart_has_the_same_rows_and_one_for_each_key(project, results):
    compared = 0
    for mart in contracts().keys() - {"customer_scores"}:
        ours = [getattr(result, mart) for result in results]
        if not any(map(len, ours)):
            assert list(ours[0].columns) == [c["name"] for c in contracts()[mart]["columns"]]
            continue
        theirs = project.frame(f"select * from {mart}").toArrow().to_pandas()
        key = [
            n for n in ("analysis_name", "action", "outcome", *KEYS.get(mart, [])) if n in theirs
        ]
        assert not theirs.duplicated(key).any(), mart
        both = (
            table.drop(columns=OF_THE_WAREHOUSE, errors="ignore").sort_values(key).astype(object)
            for table in (pd.concat([one.astype(object) for one in ours]), theirs)
        )
        for one, other in zip(
            *(t.where(t.notna(), None).to_dict("records") for t in both), strict=True
        ):
            close = {
                k: pytest.approx(v, rel=1e-6) for k, v in other.items() if isinstance(v, float)
            }
            assert one == other | close, mart
        compared += 1
    assert compared >= 39


def test_every_value_of_a_finding_is_a_column_of_some_mart(project):
    columns = {column["name"] for mart in contracts().values() for column in mart["columns"]}
    query = "select finding from liftmart_effects where action is not null"
    rows = project.rows(f"{query} union all select finding from liftmart_model_reviews")
    rows += project.rows("select finding from liftmart_targeting where kind is not null")
    assert {name for (text,) in rows for name in json.loads(text)} - columns == {"cautions"}


def test_an_experiment_is_reported_reproduced_and_totalled(project):
    project.liftmart("report")
    assert "spend/orders" in (project.folder / "report.html").read_text()
    ((run,),) = project.rows("select run_id from runs where analysis_name = 'assigned'")
    rows = project.csv("reproduce", run)
    assert len(rows) == 6 and all(row["published"] == row["reproduced"] for row in rows)
    query = "select outcome, total_effect / n_treated from action_value where action = 'call'"
    totals = dict(project.rows(query))
    assert totals["spend"] == pytest.approx(2, abs=0.4) and totals["spend/orders"] is None


def test_a_failed_build_says_why_in_a_few_lines(project, changing):
    project.write("specs/chosen.json", SPECS["chosen"] | {"analysis_name": "c", "featurs": []})
    with pytest.raises(LiftmartError, match=r"^chosen.json: unknown key 'featurs'"):
        project.liftmart("build")
    project.write("specs/chosen.json", SPECS["chosen"] | {"analysis_name": "c", "features": ["x"]})
    with pytest.raises(
        LiftmartError, match=r"^c: failed. chosen.json: features: there is no column"
    ):
        project.liftmart("build", "--select", "+liftmart_ledger", "liftmart_verdict")
