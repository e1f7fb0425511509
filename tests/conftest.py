"""One embedded Spark session and one dbt project for every test; each project gets a schema."""

import csv
import io
import json
import logging
import os
import random
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest
import yaml
from hypothesis import settings
from typer.testing import CliRunner

from liftmart.catalog.schema import Catalog
from liftmart.cli.main import app
from liftmart.cli.profile import read_profile
from liftmart.cli.scaffold import scaffold
from liftmart.release import package_folder
from liftmart.session.opening import open_session
from tests.browser import open_page as open_page
from tests.restoring import restored

os.environ["LIFTMART_WARM_MINUTES"] = "0"
settings.register_profile("quick", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("quick")


def pytest_addoption(parser):
    parser.addoption("--order", default="0", help="The seed that shuffles each file's tests.")
    parser.addoption("--platform", help="A folder in profiles/ and its target: delta:spark_4_3.")
    parser.addoption("--sipp", help="The 1991 SIPP table as CSV, to compare platforms on as well.")


def pytest_collection_modifyitems(config, items):
    """No test may rely on another."""
    files = {path: i for i, path in enumerate(dict.fromkeys(item.path for item in items))}
    random.Random(config.getoption("order")).shuffle(items)
    items.sort(key=lambda item: files[item.path])


@pytest.fixture
def changing(project, tmp_path):
    """The module's project, for a test that changes it."""
    with restored(project, tmp_path):
        yield


@pytest.fixture(scope="session")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("home 100% ")


@pytest.fixture(scope="session")
def spark(home, pytestconfig):
    # These jobs are too short for Java's optimising compiler to pay for itself.
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=512m")
        settings = {"spark.sql.shuffle.partitions": "2", "spark.sql.maxPlanStringLength": "1000"}
        if platform := pytestconfig.getoption("platform"):
            profile, _, target = platform.partition(":")
            patch.setenv("DBT_PROFILES_DIR", str(package_folder() / "profiles" / profile))
            scaffold(home)
            settings |= read_profile(home, target).settings
        return open_session(home, settings, print)


@dataclass
class Build:
    success: bool
    statuses: dict[str, str]
    messages: dict[str, str]
    output: str


@dataclass
class Project:
    folder: Path
    catalog: Catalog
    first_build: Build | None = None

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content))
        return path

    def publish_to(self, *outlets):
        profiles = yaml.safe_load((file := self.folder / "profiles.yml").read_text())
        profiles["liftmart"]["outputs"]["embedded"]["publish"] = outlets
        file.write_text(json.dumps(profiles))

    def dbt(self, *arguments, on_start=lambda _: None):
        from dbt.cli.main import dbtRunner

        lines = []
        runner = dbtRunner(
            callbacks=[
                lambda event: lines.append(event.info.msg) if event.info.level != "debug" else None,
                lambda event: (
                    event.info.name == "LogStartLine" and on_start(event.data.node_info.node_name)
                ),
            ]
        )
        place = ["--project-dir", str(self.folder), "--profiles-dir", str(self.folder)]
        result = runner.invoke([*arguments, *place])
        assert result.exception is None, result.exception
        logging.getLogger().handlers.clear()
        nodes = list(getattr(result.result, "results", []))
        return Build(
            result.success,
            {node.node.name: str(node.status) for node in nodes},
            {node.node.name: node.message for node in nodes},
            "\n".join(lines),
        )

    def liftmart(self, *arguments):
        result = CliRunner().invoke(
            app, [*map(str, arguments), "--project-dir", str(self.folder)], catch_exceptions=False
        )
        assert result.exit_code == 0, result.output
        return result.stdout

    def csv(self, *arguments):
        return list(csv.DictReader(io.StringIO(self.liftmart(*arguments, "--csv"))))

    def frame(self, query):
        self.catalog.spark.sql(f"use {self.catalog.schema}")
        return self.catalog.spark.sql(query)

    def rows(self, query):
        return self.frame(query).collect()


@pytest.fixture(scope="session")
def new_project(spark, tmp_path_factory):
    def make(schema, with_package=True):
        folder = tmp_path_factory.mktemp(schema)
        scaffold(folder)
        profile = folder / "profiles.yml"
        profile.write_text(profile.read_text().replace("schema: liftmart", f"schema: {schema}"))
        if not with_package:
            (folder / "packages.yml").unlink()
            shutil.rmtree(folder / "dbt_packages")
        (folder / "warehouse").mkdir()
        spark.sql(f"create schema {schema}")
        return Project(folder, Catalog(spark, schema))

    return make
