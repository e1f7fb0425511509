"""A client on one version of Spark, and a cluster on another."""

import shutil
import sys
from pathlib import Path

import pytest

from liftmart.session.stopping import is_listening
from tests.platforms import servers, tools
from tests.platforms.machine import machine, variables

QUERY = ("liftmart", "sql", "select 1")


def home_of(version):
    return Path(tools.spark_variables(version)["PYTHONPATH"].split(":")[0], "pyspark")


def test_a_spark_home_of_another_version(tmp_path):
    with machine(tmp_path, SPARK_HOME=str(home_of("3.5"))) as client:
        assert "pip install 'pyspark==3.5.*'" in client.run(*QUERY, code=1)


def test_a_java_that_is_too_new(tmp_path):
    with machine(
        tmp_path, "3.5", JAVA_HOME=str(Path(shutil.which("java")).resolve().parents[1])
    ) as client:
        assert "needs Java 17" in client.run(*QUERY, code=1)


def test_a_connect_server_of_another_version(tmp_path):
    (port,) = servers.free_ports(1)
    settings = [
        "spark.connect.grpc.binding.address=127.0.0.1",
        f"spark.connect.grpc.binding.port={port}",
        "spark.ui.enabled=false",
    ]
    command = [home_of("4.0") / "bin" / "spark-submit", *(f"--conf={one}" for one in settings)]
    command += ["--class", "org.apache.spark.sql.connect.service.SparkConnectServer"]
    theirs = variables("4.0") | {"SPARK_HOME": str(home_of("4.0"))}
    remote = {"LIFTMART_REMOTE": f"sc://127.0.0.1:{port}", "DBT_TARGET": "connect"}
    with (
        servers.running(command, tmp_path / "log", env=theirs, cwd=tmp_path),
        machine(tmp_path / "p", profile="cluster", **remote) as client,
    ):
        servers.wait_until(lambda: is_listening("127.0.0.1", port))
        assert "pip install 'pyspark==4.0.*'" in client.run(*QUERY, code=1)


@pytest.mark.parametrize("version", ["3.5", "4.1"])
def test_a_standalone_cluster_of_another_version(tmp_path, version):
    (port,) = servers.free_ports(1)
    master, home = f"spark://127.0.0.1:{port}", home_of(version)
    theirs = variables(version) | {
        "SPARK_HOME": str(home),
        "SPARK_SCALA_VERSION": "2.12" if version == "3.5" else "2.13",
        "SPARK_MASTER_OPTS": "-Dspark.master.rest.enabled=false",
    }

    def node(role, *options):
        name = f"org.apache.spark.deploy.{role.lower()}.{role}"
        command = [home / "bin" / "spark-class", name, "--host", "127.0.0.1", "--webui-port", 0]
        return servers.running([*command, *options], tmp_path / role, env=theirs, cwd=tmp_path)

    ours = {
        "LIFTMART_MASTER": master,
        "LIFTMART_WAREHOUSE": f"file:{tmp_path}/data",
        "LIFTMART_EXECUTOR_MEMORY": "1g",
        "PYSPARK_PYTHON": sys.executable,
    }
    with (
        node("Master", "--port", port),
        machine(tmp_path / "p", profile="cluster", **ours) as client,
    ):
        servers.wait_until(lambda: is_listening("127.0.0.1", port))
        with node("Worker", "-c", 1, "-m", "2g", "-d", tmp_path / "work", master):
            assert "pip install" in client.run("timeout", 240, *QUERY, code=1)
