"""The Spark that is kept between commands, as processes of their own."""

import json
import os
import shutil
import socket
import stat
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from liftmart.cli.scaffold import scaffold
from liftmart.session import warm

pytestmark = pytest.mark.lengthy

BIN = Path(sys.executable).parent
ENVIRONMENT = os.environ | {
    "JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=512m",
    "LIFTMART_WARM_MINUTES": "2",
}


def liftmart(project, *words, **variables):
    command = [BIN / "liftmart", *words]
    done = subprocess.run(
        command, cwd=project, env=ENVIRONMENT | variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


def value(project, query, **variables):
    return liftmart(project, "sql", query, "--csv", **variables).splitlines()[-1]


def kept_for(project):
    """The keeper, and its JVM."""
    words = ["liftmart.session.keeper", str(project / "warehouse")]
    keepers = [
        p for p in psutil.process_iter(["cmdline"]) if (p.info["cmdline"] or [])[-2:] == words
    ]
    return [process for keeper in keepers for process in (keeper, *keeper.children())]


def is_gone(process):
    return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE


def soon(is_true):
    return any(is_true() or time.sleep(0.1) for _ in range(200))


@pytest.fixture
def project(tmp_path):
    scaffold(folder := tmp_path / "shop")
    (folder / "one.csv").write_text("n\n7\n")
    liftmart(folder, "load", "numbers", "one.csv")
    yield folder
    for left in tmp_path.iterdir():
        liftmart(left, "stop")


def test_it_is_off_in_ci_and_on_clusters(monkeypatch):
    for name in (warm.MINUTES_VARIABLE, *warm.CI_VARIABLES):
        monkeypatch.delenv(name, raising=False)
    assert warm.minutes_to_keep({}) == 10 and not warm.minutes_to_keep({"spark.master": "yarn"})
    monkeypatch.setenv("CI", "true")
    assert not warm.minutes_to_keep({})


def test_one_spark_serves_its_owners_commands_afresh_and_survives_a_move(project):
    first, record = kept_for(project), project / "warehouse" / warm.RECORD
    assert stat.S_IMODE(record.stat().st_mode) == 0o600
    listening = {c.laddr.ip for p in first for c in p.net_connections() if c.status == "LISTEN"}
    assert {ip.removeprefix("::ffff:") for ip in listening} == {"127.0.0.1"}
    with socket.create_connection(("127.0.0.1", json.loads(record.read_text())["port"])) as line:
        warm.send(line, {"token": "a guess"})
        assert not warm.receive(line)
    liftmart(project, "sql", "set time zone 'Asia/Tokyo'")
    assert value(project, "select current_timezone(), n from numbers") == "UTC,7"
    assert kept_for(project) == first

    moved = project.rename(project.with_name("moved"))
    assert value(moved, "select n from numbers") == "7"
    assert not kept_for(project) and not project.exists()
    second = kept_for(moved)
    assert liftmart(moved, "stop") == "Stopped." and is_gone(second[-1])
    assert liftmart(moved, "stop") == "Nothing is running for this project."


@pytest.mark.slow
def test_it_restarts_after_a_kill_or_a_new_profile_and_stops_when_idle(project):
    for victim in (0, 1):
        kept_for(project)[victim].kill()
        assert value(project, "select n from numbers") == "7"
    endless = [BIN / "liftmart", "sql", "select max(hash(id)) from range(10000000000000)"]
    before = kept_for(project)
    with subprocess.Popen(endless, cwd=project, env=ENVIRONMENT) as command:
        time.sleep(5)
        command.kill()
    assert soon(lambda: is_gone(before[-1]))
    assert value(project, "select n from numbers") == "7"
    profile = project / "profiles.yml"
    profile.write_text(profile.read_text().replace("{}", "{spark.sql.session.timeZone: CET}"))
    assert value(project, "select current_timezone()", LIFTMART_WARM_MINUTES="0.01") == "CET"
    assert soon(lambda: not kept_for(project))


@pytest.mark.slow
def test_a_copy_and_a_restored_backup_get_a_spark_of_their_own(project):
    original, copy = kept_for(project), shutil.copytree(project, project.with_name("copy"))
    (copy / "one.csv").write_text("n\n8\n")
    liftmart(copy, "load", "numbers", "one.csv")
    assert value(project, "select n from numbers") == "7" and kept_for(project) == original
    backup = shutil.copytree(project / "warehouse", project / "backup")
    liftmart(project, "load", "numbers", copy / "one.csv")
    shutil.rmtree(project / "warehouse")
    backup.rename(project / "warehouse")
    assert value(project, "select n from numbers", LIFTMART_WARM_MINUTES="0") == "7"


@pytest.mark.slow
def test_a_python_models_workers_see_its_helper_as_it_is_now(project):
    (project / "models" / "doubled.py").write_text(
        "from pyspark.sql.functions import udf\n\n"
        "def model(dbt, session):\n"
        "    dbt.config(materialized='table')\n"
        "    work = udf(lambda _: __import__('helper').N, 'int')\n"
        "    return session.range(1).select(work('id').alias('n'))\n"
    )
    for number in ("1", "22"):
        (project / "helper.py").write_text(f"N = {number}\n")
        command = [BIN / "dbt", "run", "--select", "doubled"]
        subprocess.run(command, cwd=project, env=ENVIRONMENT, check=True, capture_output=True)
        assert value(project, "select n from doubled") == number
