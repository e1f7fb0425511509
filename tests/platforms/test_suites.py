"""Other files of tests, each run in a process whose Spark is that of one platform."""

import subprocess
import sys

import pytest

from tests.platforms import tools
from tests.platforms.machine import variables

LAKES = [("delta", v) for v in ("3.5", "4.0", tools.NEWEST)]
LAKES += [("iceberg", v) for v in ("3.5", "4.0", "4.1")]
ON_EVERY_SPARK = [
    "tests/spark",
    "tests/builds/test_adapter.py",
    "tests/builds/test_table_runs.py",
    "tests/builds/test_attribute_runs.py",
    "tests/builds/test_serve.py",
    "tests/builds/test_result_files.py",
]


def run_tests(tmp_path, version, *arguments, profile="embedded", **more):
    given = variables(version, profile) | more
    del given["DBT_PROFILES_DIR"]
    if target := given.pop("DBT_TARGET", None):
        arguments += (f"--platform={profile}:{target}",)
    options = ["-q", "--tb=short", "-Wignore", f"--basetemp={tmp_path / 'inner'}", "-m", "not slow"]
    done = subprocess.run(
        [sys.executable, "-m", "pytest", *options, *arguments],
        cwd=tools.ROOT,
        env=given,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout[-8000:] + done.stderr[-2000:]


@pytest.mark.short
def test_the_oldest_spark_builds_and_copies_to_postgres(tmp_path):
    run_tests(tmp_path, "3.5", "tests/platforms/test_postgres.py", "-k", "all_or_nothing")


@pytest.mark.parametrize("version", ["3.5", "4.0"])
def test_an_older_spark(tmp_path, version):
    run_tests(tmp_path, version, *ON_EVERY_SPARK)


@pytest.mark.parametrize(("kind", "version"), LAKES)
def test_a_lake(tmp_path, kind, version):
    lake = str(tmp_path / "lake")
    run_tests(tmp_path, version, "tests/platforms/on_a_lake.py", profile=kind, LIFTMART_LAKE=lake)


@pytest.mark.parametrize("version", ["3.5", tools.NEWEST])
def test_s3(tmp_path, version, on_s3):
    run_tests(tmp_path, version, "tests/platforms/on_s3.py", profile="s3", **on_s3)
