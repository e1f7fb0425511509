"""One build on embedded Spark, over Spark Connect, and on a standalone master with two workers.

    python -m benchmarks.clusters build/clusters

In the last build a worker is killed mid-fit, and tasks may not open the files themselves.
"""

import io
import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import pandas as pd
import psutil
import pyspark

from benchmarks.customers import Shape
from liftmart.cli.scaffold import scaffold
from liftmart.release import package_folder
from liftmart.serving.server import Endpoint

# Too large to be fitted on the driver.
TABLE = Shape(120_000, 40, 2)
SPEC = {
    "analysis_name": "same_everywhere",
    "table": "members",
    "id_column": "id",
    "target_column": "y",
    "treatment_column": ["d0", "d1"],
}
MARTS = """
    select 'att' as mart, concat(action, method) as key, estimate as value, std_error
    from att_by_method
    union all select 'htt', concat(action, customer_id), effect, std_error from htt
"""


def run(project: Path, *command: str) -> str:
    return subprocess.run(
        command, cwd=project, check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def kill(process: subprocess.Popen) -> None:
    with suppress(psutil.NoSuchProcess):
        for victim in [process, *psutil.Process(process.pid).children(recursive=True)]:
            victim.kill()


@contextmanager
def standalone(folder: Path) -> Iterator[list[subprocess.Popen]]:
    """Gives the workers."""
    port, spark_class = Endpoint("127.0.0.1", 0).check(), f"{pyspark.__path__[0]}/bin/spark-class"
    os.environ.update(
        LIFTMART_MASTER=f"spark://127.0.0.1:{port}",
        LIFTMART_EXECUTOR_MEMORY="1g",
        LIFTMART_PARTITIONS="4",
        SPARK_LOCAL_IP="127.0.0.1",
        SPARK_HOME=pyspark.__path__[0],
        SPARK_SCALA_VERSION="2.13",
        SPARK_MASTER_OPTS="-Dspark.master.rest.enabled=false",
        PYSPARK_PYTHON=sys.executable,
    )
    log = (folder / "cluster.log").open("w")

    def start(role: str, *options: object) -> subprocess.Popen:
        name = f"org.apache.spark.deploy.{role.lower()}.{role}"
        command = [spark_class, name, "--host", "127.0.0.1", "--webui-port", 0, *options]
        return subprocess.Popen(list(map(str, command)), stdout=log, stderr=log)

    master = start("Master", "--port", port)
    time.sleep(5)
    options = ("-c", 1, "-m", "2g", "-d", folder / "work", os.environ["LIFTMART_MASTER"])
    workers = [start("Worker", *options) for _ in range(2)]
    try:
        yield workers
    finally:
        for process in (*workers, master):
            kill(process)


def build(
    folder: Path, name: str, profile: str | None = None, victim: subprocess.Popen | None = None
) -> pd.DataFrame:
    scaffold(project := folder / name)
    if profile:
        (project / "profiles.yml").write_text(profile)
        os.environ["LIFTMART_WAREHOUSE"] = f"file:{project}/data"
    (project / "specs" / "spec.json").write_text(json.dumps(SPEC))
    run(project, "liftmart", "load", "members", str(TABLE.table(folder)))
    dbt = subprocess.Popen(["dbt", "build"], cwd=project, stdout=subprocess.PIPE, text=True)
    for line in dbt.stdout:
        if victim and "START" in line and "liftmart_fits" in line:
            time.sleep(6)
            kill(victim)
    assert dbt.wait() == 0, f"see {project}/logs"
    rows = pd.read_csv(io.StringIO(run(project, "liftmart", "sql", MARTS, "--csv")))
    return rows.set_index(["mart", "key"]).sort_index()


def main(folder: Path) -> None:
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    folder.mkdir(parents=True)
    expected = build(folder, "embedded")

    def compare(name: str, found: pd.DataFrame) -> None:
        assert found.index.equals(expected.index)
        gap = ((found["value"] - expected["value"]).abs() / expected["std_error"]).max()
        print(f"{name}: the same {len(found):,} rows, within {gap:.1g} standard errors", flush=True)

    scaffold(folder / "served")
    command = ["liftmart", "serve", "--port", "0"]
    with subprocess.Popen(command, cwd=folder / "served", stdout=subprocess.PIPE) as server:
        try:
            server.stdout.readline()
            compare("Spark Connect", build(folder, "served"))
        finally:
            server.terminate()
    profile = (package_folder() / "profiles" / "cluster" / "profiles.yml").read_text()
    with standalone(folder) as workers:
        compare("two workers", build(folder, "standalone", profile))
        memory = "        spark.driver.memory: 4g\n"
        closed = profile.replace(memory, f'{memory}        spark.liftmart.directReads: "false"\n')
        compare("a worker killed, through Spark", build(folder, "killed", closed, workers[0]))


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
