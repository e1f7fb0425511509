"""The wheel holds everything that `liftmart init` and dbt need, with no checkout beside it."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import yaml

import liftmart

ROOT = Path(__file__).parents[2]


def test_a_project_made_from_the_wheel_parses(tmp_path):
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
        assert "dbt/include/sparkpy/macros/materializations.sql" in wheel.namelist()
    script = (
        "import liftmart.cli.scaffold as s, pathlib; from dbt.cli.main import dbtRunner;"
        "assert 'site' in s.package_folder().parts; s.scaffold(pathlib.Path('.'));"
        "assert 'model.liftmart.liftmart_att' in dbtRunner().invoke(['parse']).result.nodes"
    )
    (tmp_path / "project").mkdir()
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path / "project", env=environment, check=True
    )


def test_the_dbt_package_and_the_library_have_one_version():
    assert yaml.safe_load((ROOT / "dbt_project.yml").read_text())["version"] == liftmart.__version__
