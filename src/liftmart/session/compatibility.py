"""Whether this PySpark, Java and liftmart go with the Spark that is to run them."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pyspark
from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from liftmart import storage
from liftmart.engines.spark.versions import JAVAS, SPARK, series
from liftmart.errors import LiftmartError
from liftmart.release import code_version

MISMATCH = (
    f"This machine has PySpark {pyspark.__version__}, and a cluster that runs another version of"
    " Spark won't answer it. If they differ, install the cluster's: pip install pyspark==VERSION"
)


def check_version(theirs: str, where: str) -> None:
    if series(theirs) != SPARK:
        wanted = "{}.{}".format(*series(theirs))
        raise LiftmartError(
            f"{where} runs Spark {theirs}, but this machine has PySpark {pyspark.__version__}."
            f" Install the same version here: pip install 'pyspark=={wanted}.*'"
        )


def check_installation() -> None:
    """Before a JVM starts, since it would fail later, and say nothing of why."""
    if home := os.environ.get("SPARK_HOME"):
        for jar in Path(home, "jars").glob("spark-core_*.jar"):
            check_version(jar.stem.split("-", 2)[2], f"SPARK_HOME ({home})")
    java_home = os.environ.get("JAVA_HOME") or None
    java = shutil.which("java", path=java_home and str(Path(java_home, "bin")))
    needs = f"PySpark {pyspark.__version__} needs Java {' or '.join(map(str, JAVAS))}"
    remedy = "Install it from adoptium.net or with your package manager, and set JAVA_HOME to it."
    if java is None:
        raise LiftmartError(f"{needs}, and there is none. {remedy}")
    said = subprocess.run([java, "-version"], capture_output=True, text=True).stderr
    found = re.search(r'version "(?:1[.])?(\d+)', said)
    if found and not min(JAVAS) <= int(found[1]) <= max(JAVAS):
        raise LiftmartError(f"{needs}, and this is Java {found[1]}. {remedy}")


def check_executors(spark: SparkSession) -> None:
    """Other code there would give other numbers, and disks of their own would lose rows."""
    folder = storage.local_path(str(spark.conf.get("spark.sql.warehouse.dir")))
    if folder:
        folder.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=folder, prefix="_probe") as probe:
        path = probe.name

        def look(_: int) -> list[str]:
            try:
                from liftmart.release import code_version
            except ImportError:
                return [pyspark.__version__, f"no liftmart in {sys.executable}", ""]
            return [
                pyspark.__version__,
                f"liftmart {code_version()}",
                "seen" * os.path.exists(path),
            ]

        places = spark.range(10_000).select(F.udf(look, "array<string>")("id")).distinct().collect()
    for ((spark_version, ours, sees),) in places:
        check_version(spark_version, "The cluster")
        if ours != f"liftmart {code_version()}":
            raise LiftmartError(
                f"This machine has liftmart {code_version()}, but the cluster's executors have"
                f" {ours}. Install the same one there, and name its Python in PYSPARK_PYTHON."
            )
        if folder and not sees:
            raise LiftmartError(
                f"Some executors can't see this machine's {folder}. Set spark.sql.warehouse.dir in"
                " the profile to storage that the whole cluster shares."
            )
