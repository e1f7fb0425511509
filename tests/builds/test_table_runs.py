"""The life of table specs through dbt."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from liftmart.engines.spark.versions import SPARK
from liftmart.errors import DataError

NAME = "会员's `plan` {{ 100% }} a/b"
ACTION = '=joined, "now" ${x}'.replace(",", "," if SPARK >= (4, 0) else "")  # 3.5 takes no comma
BASE = {
    "table": "members",
    "target_column": "spend",
    "treatment_column": ACTION,
    "id_column": "customer_id",
    "cross_fitting": {"repeats": 1},
}
GOOD = BASE | {"analysis_name": NAME, "segments": ["tier"], "score_all_customers": True}


@pytest.fixture(scope="module")
def project(new_project):
    project = new_project("tables")
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"customer_id": [f"{i:05d}" for i in range(3000)], "past": rng.normal(size=3000)}
    )
    table["tier"] = rng.choice(["gold", "plain"], 3000)
    table[ACTION] = rng.random(3000) < expit(table["past"] - 1)
    table["spend"] = (
        table["past"]
        + table[ACTION] * np.where(table["tier"] == "gold", 5, 1)
        + rng.normal(size=3000)
    )
    table[:2000].to_csv(project.folder / "first.csv", index=False)
    table[2000:].to_csv(project.folder / "rest.csv", index=False)
    project.liftmart("load", "members", project.folder / "first.csv")
    project.liftmart("load", "members", project.folder / "rest.csv", "--append")
    project.write(
        "models/doubled.sql", "select * from tables.members union all select * from tables.members"
    )
    unfit = {"stage": "outcome_model", "algorithm": "sklearn.linear_model.GammaRegressor"}
    for name, spec in {
        "good": GOOD,
        "doubled": BASE | {"analysis_name": "doubled", "table": "doubled"},
        "typo": BASE | {"analysis_name": "typo", "features": ["pats"]},
        "unfit": BASE | {"analysis_name": "unfit", "model_stages": [unfit]},
    }.items():
        project.write(f"specs/{name}.json", spec)
    project.first_build = project.dbt("run")
    return project


def remove_unsound_specs(project):
    for name in ("doubled", "typo", "unfit"):
        (project.folder / "specs" / f"{name}.json").unlink()


def runs(project):
    return {
        row["analysis_name"]: row for row in project.rows("select * from runs order by finished_at")
    }


def test_a_failed_or_repeated_load_leaves_the_table(project):
    with pytest.raises(DataError, match="already loaded"):
        project.liftmart("load", "members", project.folder / "rest.csv", "--append")
    with pytest.raises(DataError, match="can't be read"):
        project.liftmart("load", "members", project.write("torn.csv", "a,b\n1,2\n3,4\n5\n"))
    assert project.rows("select count(*), min(customer_id) from members") == [(3000, "00000")]


def test_a_file_is_not_appended_twice_by_way_of_a_folder(project):
    first, second = (project.write(f"months/{n}.csv", f"customer_id\n{n}\n") for n in (1, 2))
    project.liftmart("load", "visits", first.parent)
    project.write("months/3.csv", "customer_id\n3\n")
    with pytest.raises(DataError, match=r"2\.csv is already loaded"):
        project.liftmart("load", "visits", second, "--append")
    assert "Appended 1 rows" in project.liftmart("load", "visits", first.parent, "--append")
    assert project.catalog.read("visits").count() == 3


def test_unsound_analyses_hold_back_no_other_under_dbt_run(project):
    build = project.first_build
    assert [name for name, status in build.statuses.items() if status != "success"] == [
        "liftmart_verdict"
    ]
    found = runs(project)
    assert {name: run["status"] for name, run in found.items()} == {
        NAME: "published",
        "doubled": "blocked",
        "typo": "failed",
        "unfit": "failed",
    }
    for name, words in {
        "doubled": "Duplicate ids: 3,000",
        "typo": "typo.json: features: there is no column 'pats'. Did you mean 'past'?",
        "unfit": "out of the valid range",
    }.items():
        assert words in found[name]["status_reason"] and words in build.messages["liftmart_verdict"]
    assert "adjusting for past, tier" in build.output
    assert project.rows(
        "select status from quality_checks where analysis_name = 'doubled' and check_name ="
        " 'duplicate_ids'"
    ) == [("fail",)]


def test_the_marts_hold_the_effects_under_the_users_own_names(project):
    (att,) = project.rows("select * from att")
    assert (att["analysis_name"], att["action"], att["status"]) == (NAME, ACTION, "ok")
    assert abs(att["estimate"] - 3) < 3 * att["std_error"]
    assert project.rows("select count(*), round(avg(effect), 5) from htt") == [
        (att["n_treated"], round(att["estimate"], 5))
    ]
    assert project.rows("select count(*) from customer_scores") == [(3000 - att["n_treated"],)]
    by_tier = dict(project.rows("select segment_value, estimate from segment_effects"))
    assert by_tier == pytest.approx({"gold": 5, "plain": 1}, abs=0.25)
    assert project.csv("sql", "select action, -1.5 as n from att") == [
        {"action": f"'{ACTION}", "n": "-1.5"}
    ]


def test_building_again_adds_no_run_and_fits_nothing(project, changing):
    remove_unsound_specs(project)
    assert project.rows("select count_if(is_unresolved) from runs") == [(3,)]
    before = (
        project.frame("select * from runs order by run_id").drop("is_unresolved").collect(),
        project.rows("select * from att_history"),
    )
    build = project.dbt("build", "--full-refresh")
    assert build.success and build.messages["liftmart_fits"] == "0 built"
    assert (
        project.frame("select * from runs order by run_id").drop("is_unresolved").collect(),
        project.rows("select * from att_history"),
    ) == before
    assert project.rows("select count_if(is_unresolved) from runs") == [(0,)]


def test_a_stored_run_is_reproduced_exported_and_scored(project):
    run = runs(project)[NAME]["run_id"]
    (row,) = project.csv("reproduce", run[:8])
    assert float(row["reproduced"]) == pytest.approx(float(row["published"]), abs=1e-9)
    project.liftmart("export", run, project.folder / "features.parquet")
    exported = (
        pd.read_parquet(project.folder / "features.parquet").set_index("customer_id").sort_index()
    )
    original = pd.read_csv(project.folder / "first.csv")
    assert list(exported["tier"][:2000]) == list(original["tier"])
    assert list(exported["spend"][:2000]) == pytest.approx(list(original["spend"]))
    scores = {
        row["customer_id"]: float(row["effect"]) for row in project.csv("score", run, "members")
    }
    published = dict(project.rows("select customer_id, effect from htt"))
    assert {customer: scores[customer] for customer in published} == pytest.approx(
        published, abs=1e-4
    )


def test_history_grows_an_earlier_spec_returns_without_a_fit_and_can_be_withdrawn(
    project, changing
):
    remove_unsound_specs(project)
    first = runs(project)[NAME]["run_id"]
    project.write("specs/good.json", GOOD | {"trimming": {"alpha": 0.3}})
    assert project.dbt("run", "--select", "+liftmart_ledger").success
    (att,) = project.rows("select * from att")
    assert att["run_id"] != first and att["status"] == "caution"
    assert project.rows("select count_if(took_action) from trimmed_customers") == project.rows(
        "select takers_trimmed from overlap_summary"
    )
    assert project.rows(
        "select status from quality_checks where is_current and check_name = 'psi'"
    ) == [("pass",)]
    (change,) = project.rows("select * from run_changes")
    assert (change["run_id"], change["previous_run_id"]) == (att["run_id"], first)
    assert change["spec_changed"] and not (change["data_changed"] or change["code_changed"])
    assert change["change"] == pytest.approx(att["estimate"] - change["previous_estimate"]) != 0
    project.write("specs/good.json", GOOD)
    build = project.dbt("run", "--select", "+liftmart_ledger")
    assert build.messages["liftmart_fits"] == "0 built"
    assert project.rows("select run_id from att") == [(first,)]
    assert project.rows("select count(distinct run_id) from htt_history") == [(2,)]

    ((bad,),) = project.rows("select run_id from att")
    project.liftmart("withdraw", bad, "--reason", "wrong extract")
    assert project.rows("select status, status_reason from runs where run_id = '" + bad + "'") == [
        ("withdrawn", "wrong extract")
    ]
    ((shown,),) = project.rows("select run_id from att")
    project.liftmart("prune")
    assert project.rows("select distinct run_id from htt_history") == [(shown,)] != [(bad,)]
    assert project.rows("select count(*) from att_history") == [(2,)]
    # A new threshold, like an upgrade, gives the same spec and rows another id.
    project.write("seeds/liftmart_checks.csv", "check_name,warn_above\nnull_keys,0.5\n")
    assert project.dbt("run", "--select", "liftmart_plan").success
    assert project.rows("select run_id, is_pending from liftmart_plan") == [(bad, False)]
