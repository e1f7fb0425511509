"""No dbt command, flag or changing input leaves a wrong step under a run's id."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from liftmart import storage
from liftmart.warehouse.steps import packing

SPEC = {
    "analysis_name": "club",
    "table": "people",
    "id_column": "customer_id",
    "treatment_column": "joined",
    "target_column": "spend",
    "cross_fitting": {"repeats": 1},
    "model_stages": [
        {"stage": "outcome_model", "algorithm": "ridge"},
        {"stage": "propensity_model", "algorithm": "logistic"},
    ],
}
ATT = ("run", "--select", "+liftmart_att")


def people(effect):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"customer_id": range(400), "past": rng.normal(size=400)})
    table["joined"] = table["customer_id"] % 2
    return table.assign(spend=table["past"] + effect * table["joined"] + rng.normal(size=400))


@pytest.fixture
def project(new_project, request):
    project = new_project(f"commands_{abs(hash(request.node.name))}")
    project.catalog.replace("people", project.catalog.spark.createDataFrame(people(2)).coalesce(1))
    project.write("specs/club.json", SPEC)
    return project


def effects(project):
    return [round(row[0]) for row in project.rows("select estimate from att")]


@pytest.mark.slow
def test_empty_stores_nothing_a_selection_fails_with_its_run_and_retry_fits_the_mended_spec(
    project,
):
    project.rows("create view doubled as select * from people union all select * from people")
    project.write("specs/club.json", SPEC | {"table": "doubled"})
    trial = project.dbt(*ATT, "--empty")
    assert trial.success and "fits and publishes nothing" in trial.output
    assert not project.rows("select * from liftmart_gate") and not effects(project)

    build = project.dbt(*ATT)
    assert not build.success and "Duplicate ids: 400" in build.messages["liftmart_att"]
    project.write("specs/club.json", SPEC)
    assert project.dbt("retry").success and effects(project) == [2]


@pytest.mark.parametrize("change", ["view", pytest.param("files", marks=pytest.mark.slow)])
def test_a_step_that_read_a_changed_input_is_not_kept(project, monkeypatch, change):
    (file,) = Path(storage.resolve(project.catalog.location("people"))[1]).glob("*.parquet")
    file.with_name(f".{file.name}.crc").unlink()
    project.rows("create view seen as select * from people")
    project.write("specs/club.json", SPEC | {"table": "seen"})

    def make_the_effect(effect):
        if change == "files":
            people(effect).to_parquet(file)
        else:
            spend = f"spend + {effect - 2} * joined as spend"
            project.rows(f"alter view seen as select * except (spend), {spend} from people")

    pack = packing.Units.table
    with monkeypatch.context() as patch:
        patch.setattr(packing.Units, "table", lambda *a: make_the_effect(9) or pack(*a))
        project.dbt("run", "--select", "+liftmart_layouts")
    ((reason,),) = project.rows("select reason from liftmart_failures")
    assert "seen changed during the build" in reason
    assert not project.rows("select * from liftmart_layouts")
    if change == "files":
        make_the_effect(2)
        assert project.dbt(*ATT).success and effects(project) == [2]


@pytest.mark.slow
def test_other_commands_leave_the_marts_as_they_are(project):
    assert project.dbt("build").success
    for words in (["run", "--empty"], ["build", "--sample", "3 days"], ["docs", "generate"]):
        assert project.dbt(*words).success and effects(project) == [2]
    catalog = json.loads((project.folder / "target/catalog.json").read_text())
    assert "model.liftmart.liftmart_att.v1" in catalog["nodes"]
    state = shutil.copytree(project.folder / "target", project.folder / "state")
    assert project.dbt("clone", "--full-refresh", "--state", str(state)).success
    project.write("specs/club.json", SPEC | {"trimming": {"alpha": 0.02}})
    late = project.dbt("run", "--select", "liftmart_fits+")
    assert "did not run since its spec or its data changed" in late.messages["liftmart_verdict"]
    assert project.rows("select count(*) from runs") == [(1,)] and effects(project) == [2]


@pytest.mark.slow
def test_a_second_target_clones_the_marts_and_defers_without_mixing_runs(project):
    main = project.catalog.schema
    project.write("models/buyers.sql", f"select * from {main}.people")
    project.write("specs/club.json", SPEC | {"table": "buyers"})
    assert project.dbt("run").success
    state = ("--state", str(shutil.copytree(project.folder / "target", project.folder / "state")))
    profile = project.folder / "profiles.yml"
    profile.write_text(profile.read_text().replace(main, f"{main}_dev"))
    query = f"select round(estimate) from {main}_dev.att"

    assert project.dbt("clone", *state).success and project.rows(query) == [(2,)]
    project.dbt("run", "--select", "liftmart_fits+", "--defer", "--favor-state", *state)
    assert not project.rows(f"select * from {main}_dev.liftmart_ledger")
    tripled = f"select * except (spend), 3 * spend as spend from {main}.people"
    project.write("models/buyers.sql", tripled)
    assert project.dbt("build", "--select", "state:modified+", "--defer", *state).success
    assert project.rows(query) == [(6,)] and effects(project) == [2]


def test_thousands_of_costs_fit_in_the_metastore(project):
    rows = "".join(f"first_purchase_in:product {n},{n}\n" for n in range(2000))
    project.write("seeds/liftmart_action_costs.csv", f"action,fixed_cost\n{rows}")
    assert project.dbt("run", "--select", "liftmart_stg_action_costs").success
    assert project.rows("select sum(fixed_cost) from liftmart_stg_action_costs") == [(1_999_000,)]


def test_the_saved_parse_is_dropped_when_a_spec_names_another_model(project):
    def parents():
        assert project.dbt("parse").success
        nodes = json.loads((project.folder / "target/manifest.json").read_text())["nodes"]
        return nodes["model.liftmart.liftmart_inputs"]["depends_on"]["nodes"]

    project.write("models/buyers.sql", "select 1 as n")
    assert "model.effects.buyers" not in parents()
    project.write("specs/club.json", SPEC | {"table": "buyers"})
    assert "model.effects.buyers" in parents()


@pytest.mark.lengthy
def test_a_build_whose_every_row_goes_through_spark_gives_the_same(project, spark):
    spark.conf.set("spark.liftmart.directReads", "false")
    try:
        assert project.dbt(*ATT).success and effects(project) == [2]
    finally:
        spark.conf.unset("spark.liftmart.directReads")
    assert not list(Path(storage.resolve(project.catalog.folder)[1]).rglob("rows.parquet"))
