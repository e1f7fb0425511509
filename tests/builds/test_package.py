"""liftmart as a package in a dbt project that was there first: the example of a deployed model."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

import liftmart
from examples.model_value.simulate import ADDS, tables

pytestmark = pytest.mark.lengthy

ROOT = Path(__file__).parents[2]


def run(*command, **keywords):
    done = subprocess.run(command, capture_output=True, text=True, **keywords)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as one commit."""
    folder = tmp_path_factory.mktemp("repository")
    ignored = shutil.ignore_patterns(
        ".git", ".venv", ".*_cache", "__pycache__", "build", "format_1"
    )
    shutil.copytree(ROOT, folder, ignore=ignored, dirs_exist_ok=True)
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for step in (["init", "-b", "main"], ["add", "."], ["commit", "--no-verify", "-m", "All"]):
        run(*git, *step)
    return folder


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_pip_installs_everything_that_init_and_the_report_need(repository, tmp_path, source):
    wanted = f"git+{repository.as_uri()}"
    if source == "wheel":
        run(sys.executable, "-m", "build", "-w", "--no-isolation", "-o", tmp_path, repository)
        (wanted,) = tmp_path.glob("*.whl")
    pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-build-isolation"]
    run(*pip, "--target", tmp_path / "site", wanted)
    assert (tmp_path / "site/dbt/include/sparkpy/macros/materializations.sql").exists()
    assert (tmp_path / "site/liftmart/report/templates/report.css").exists()
    script = (
        "import pathlib, liftmart.cli.scaffold as s, liftmart.release as f;"
        "assert 'site' in s.package_folder().parts; s.scaffold(pathlib.Path('new'));"
        f"assert f.is_this_package(pathlib.Path({str(repository)!r}));"
        "assert f.is_this_package(pathlib.Path('new/dbt_packages/liftmart'))"
    )
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    run(sys.executable, "-c", script, cwd=tmp_path, env=environment)


def test_the_dbt_package_and_the_library_have_one_version():
    assert yaml.safe_load((ROOT / "dbt_project.yml").read_text())["version"] == liftmart.__version__


def manifest(project):
    return json.loads((project.folder / "target/manifest.json").read_text())


@pytest.fixture(scope="module")
def project(new_project, repository):
    project = new_project("shop", with_package=False)
    shutil.copytree(ROOT / "examples/model_value", project.folder, dirs_exist_ok=True)
    project.write("models/runs.sql", "select 'ours' as whose")
    project.write("packages.yml", {"packages": [{"git": repository.as_uri(), "revision": "main"}]})
    run(Path(sys.executable).with_name("dbt"), "deps", cwd=project.folder)
    for name, table in tables().items():
        project.catalog.replace(name, project.catalog.spark.createDataFrame(table))
    project.checked = project.liftmart("check")
    project.check_fitted = project.catalog.spark.catalog.tableExists("shop_effects.liftmart_fits")
    project.first_build = project.dbt("build")
    return project


def test_check_counts_each_arm_before_any_fit(project):
    arms = tables()["assignments"]["arm"].value_counts()
    lines = [line.split() for line in project.checked.splitlines()]
    assert ["v2", "all", str(arms["v2"]), str(arms["v1"])] in lines
    assert not project.check_fitted


def test_the_users_model_is_built_first_and_their_others_are_left_alone(project):
    build = project.first_build
    assert build.success and build.statuses["liftmart_action_costs"] == "success"
    assert build.messages["liftmart_blocks"] == "0 built"
    nodes = manifest(project)["nodes"]
    parents = nodes["model.liftmart.liftmart_inputs"]["depends_on"]["nodes"]
    assert "model.recommender.model_experiment" in parents
    theirs = nodes["model.recommender.runs"]
    assert (theirs["schema"], theirs["tags"], theirs["config"]["materialized"]) == (
        "shop",
        [],
        "view",
    )
    assert project.rows("select * from runs") == [("ours",)]
    assert project.rows("select count(*) from shop_effects.liftmart_stg_transactions") == [(6000,)]


def test_each_version_is_valued_against_its_cost(project):
    rows = {row["action"]: row for row in project.csv("sql", "select * from action_value")}
    for version, each in (("v2", 0.1), ("v3", 0.5)):
        row = {
            k: float(v)
            for k, v in rows[version].items()
            if k.startswith(("n_", "total", "return_on"))
        }
        cost = 200 + each * row["n_treated"]
        truth = (0.3 * ADDS[version] * row["n_treated"] - cost) / cost
        assert row["total_cost"] == pytest.approx(cost)
        assert row["return_on_cost"] == pytest.approx(0.3 * row["total_effect"] / cost - 1)
        assert row["return_on_cost_ci_low"] < truth < row["return_on_cost_ci_high"]


def test_revenue_alone_gives_no_return_and_a_bad_margin_is_refused(project, changing):
    check = "liftmart_every_cost_row_names_a_result"
    select = ("build", "--select", "liftmart_stg_action_costs", check)
    project.write(
        "seeds/liftmart_action_costs.csv", "Action;Fixed cost;Margin rate\nv2;200,5;0,3\nv9;1;\n"
    )
    assert project.dbt(*select).statuses[check] == "warn"
    query = "select total_cost, return_on_cost, return_note from shop_effects.action_value"
    cost, value, note = project.rows(f"{query} where action = 'v2'")[0]
    assert (cost, value) == (200.5, None) and "not known to be profit" in note
    project.write("seeds/liftmart_action_costs.csv", "action,margin_rate\nv2,30\n")
    assert "at most 1" in project.dbt(*select).messages["liftmart_stg_action_costs"]
    (project.folder / "seeds/liftmart_action_costs.csv").unlink()


def test_every_mart_is_public_versioned_and_described(project):
    marts = [node for node in manifest(project)["nodes"].values() if node.get("access") == "public"]
    assert len(marts) == len(list(ROOT.glob("models/marts/*/*.sql")))
    for mart in marts:
        columns = dict(project.catalog.spark.table(f"shop_effects.{mart['alias']}").dtypes)
        assert columns == {name: one["data_type"] for name, one in mart["columns"].items()}
        assert mart["version"] == 1 and mart["description"]
        assert all(mart["columns"][name]["description"] for name in columns)


def test_the_package_is_off_under_another_adapter(project, changing):
    profiles = yaml.safe_load((project.folder / "profiles.yml").read_text())
    other = {"type": "spark", "method": "session", "host": "localhost", "schema": "shop"}
    profiles["liftmart"]["outputs"]["other"] = other
    project.write("profiles.yml", profiles)
    command = ["ls", "--quiet", "--target", "other", "--resource-type", "model", "--output", "name"]
    listed = run(Path(sys.executable).with_name("dbt"), *command, cwd=project.folder)
    assert listed.split() == ["model_experiment", "runs", "scores_on_the_first_day"]


def test_a_dbt_package_of_another_version_is_named(project, changing):
    file = project.folder / "dbt_packages/liftmart/dbt_project.yml"
    file.write_text(file.read_text().replace(f"version: {liftmart.__version__}", "version: 0.0.9"))
    build = project.dbt("run", "--select", "liftmart_inputs", "runs")
    assert "(0.0.9) and the Python package" in build.messages["liftmart_inputs"]
    assert build.statuses["runs"] == "success"
