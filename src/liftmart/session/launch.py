"""Starts Spark in this process: embedded by default, or as the driver of the profile's cluster."""

import os
import re
import shutil
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import psutil
from pyspark import SparkConf, SparkContext
from pyspark.java_gateway import launch_gateway
from pyspark.sql import SparkSession

from liftmart.engines.spark.versions import DEFAULTS_OF_SPARK_4
from liftmart.errors import LiftmartError, describe
from liftmart.session.compatibility import MISMATCH, check_executors, check_installation
from liftmart.session.metastore import check_database, embedded_metastore

METASTORE_URL = "spark.hadoop.javax.jdo.option.ConnectionURL"
SECRET = re.compile(r"^[^=]*(password|secret|token|credential|[.]key)|password=", re.IGNORECASE)
YOUNG_MB_PER_CORE = 300
SETTINGS = DEFAULTS_OF_SPARK_4 | {
    "spark.sql.ansi.enabled": "true",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",
    # It repeats the Python stack for every column, which is slow with thousands of them.
    "spark.sql.dataFrameQueryContext.enabled": "false",
    # A Connect server would answer "does this table exist?" from memory, and wrongly.
    "spark.connect.session.planCache.enabled": "false",
}
SERVER_SETTINGS = {
    "spark.python.sql.dataFrameDebugging.enabled": "false",  # slow with thousands of columns
    "spark.sql.catalogImplementation": "hive",
    "spark.ui.showConsoleProgress": "false",
    "spark.sql.icu.caseMappings.enabled": "false",  # loading ICU for lower() takes seconds
    "spark.sql.legacy.parameterSubstitution.constantsOnly": "true",  # or SQL is parsed twice
    "spark.hadoop.hive.stats.autogather": "false",
    "spark.driver.maxResultSize": "0",  # a few answers of a wide fit pass the default of 1 GB
    # With these caches an open session would never see a new run.
    "spark.sql.filesourceTableRelationCacheSize": "0",
    "spark.sql.hive.filesourcePartitionFileCacheSize": "0",
    "spark.executorEnv.OPENBLAS_NUM_THREADS": "1",
    # Keeps NumPy's temporary arrays in the heap instead of asking the kernel for each one.
    "spark.executorEnv.MALLOC_MMAP_THRESHOLD_": str(2**30),
    "spark.executorEnv.MALLOC_TRIM_THRESHOLD_": str(2**29),
}
HISTORY_KEPT = (
    "spark.ui.retainedJobs",
    "spark.ui.retainedStages",
    "spark.sql.ui.retainedExecutions",
)


def launch(folder: Path, settings: dict[str, str]) -> SparkSession:
    check_installation()
    ours = SETTINGS | SERVER_SETTINGS
    master = settings.get("spark.master", "local").split("[")[0]
    is_embedded = master in ("local", "local-cluster")
    if master == "local":  # Spark makes a secret, which keeps other users off its own ports
        ours["spark.authenticate"] = "true"
    if is_embedded:
        os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
        ours |= _embedded(folder)
    else:  # Hive's own metastore would be a new one in each folder from which a command is run
        ours["spark.driver.defaultJavaOptions"] = (
            f'-Dderby.system.home="{folder.parent.as_posix()}"'
        )
    try:
        # In the main thread, Spark would put a handler of its own on Ctrl-C.
        with _output_to(folder / "spark.log"), ThreadPoolExecutor(1) as elsewhere:
            spark = elsewhere.submit(_start, ours | settings).result()
        check_database(spark, settings)
        if is_embedded:
            with embedded_metastore(spark, folder):
                spark.sql("show schemas").collect()
    except LiftmartError:
        raise
    except Exception as error:
        raise LiftmartError(
            f"Spark did not start: {describe(error)} See {folder / 'spark.log'}."
            + ("" if is_embedded else f" {MISMATCH}")
        ) from error
    if not is_embedded:
        check_executors(spark)
    return spark


def _start(settings: dict[str, str]) -> SparkSession:
    """The JVM's command line, which any user can see, gets no password. The session does."""
    public = [pair for pair in settings.items() if not SECRET.search("{}={}".format(*pair))]
    SparkContext._ensure_initialized(conf=SparkConf(loadDefaults=False).setAll(public))
    return SparkSession.builder.config(map=dict(settings)).getOrCreate()


def open_door(spark: SparkSession) -> Any:
    """A port and a secret with which another process can `attach`."""
    context: Any = spark.sparkContext
    door = context._jvm.org.apache.spark.api.python.Py4JServer(context._jsc.getConf())
    door.start()
    return door


def attach(port: int, secret: str) -> SparkSession:
    """A fresh session in a JVM that `launch` started in another process."""
    os.environ["PYSPARK_PYTHON"] = sys.executable
    door = {"PYSPARK_GATEWAY_PORT": str(port), "PYSPARK_GATEWAY_SECRET": secret}
    os.environ.update(door)
    try:
        gateway = launch_gateway()
    finally:
        for name in door:
            del os.environ[name]
    java = gateway.jvm
    context = java.JavaSparkContext(java.org.apache.spark.SparkContext.getOrCreate())
    conf = SparkConf(_jvm=java, _jconf=context.getConf())
    with ThreadPoolExecutor(1) as elsewhere:
        ours = elsewhere.submit(SparkContext, conf=conf, gateway=gateway, jsc=context).result()
    files = java.org.apache.hadoop.fs
    files.FileSystem.getLocal(context.hadoopConfiguration()).setWorkingDirectory(
        files.Path(os.getcwd())
    )
    return SparkSession(ours, java.SparkSession.getDefaultSession().get().newSession())


def _embedded(folder: Path) -> dict[str, str]:
    scratch = folder / "scratch"
    shutil.rmtree(scratch, ignore_errors=True)  # whatever a killed build left
    scratch.mkdir(exist_ok=True)
    limit = Path("/sys/fs/cgroup/memory.max")  # a container's share, where there is one
    share = limit.read_text().strip() if limit.exists() else ""
    memory = min(psutil.virtual_memory().total, int(share) if share.isdigit() else sys.maxsize)
    heap = max(1024, int(0.4 * memory) >> 20)
    java = [
        "-XX:+UseParallelGC",
        "-XX:MetaspaceSize=256m",  # with less, starting takes several full collections
        # Left alone, the space for short-lived objects grows to a third of the heap, for no gain.
        f"-XX:MaxNewSize={min(YOUNG_MB_PER_CORE * (os.cpu_count() or 1), heap // 3)}m",
        "-XX:+UseTransparentHugePages",
        # A hundred times the defaults: optimising Spark's planner takes more time than it saves.
        "-XX:Tier4InvocationThreshold=500000",
        "-XX:Tier4MinInvocationThreshold=60000",
        "-XX:Tier4CompileThreshold=1500000",
        "-XX:Tier4BackEdgeThreshold=400000",
        "-XX:-UsePerfData",
        "-XX:-DontCompileHugeMethods",  # Spark generates them for wide tables
        "-Duser.timezone=UTC",
        f'-Dderby.stream.error.file="{folder.as_posix()}/derby.log"',
        f'-Djava.io.tmpdir="{scratch.as_posix()}"',
    ]
    return {
        "spark.master": "local[*]",
        # The rest is for the Python workers, which do the fitting.
        "spark.driver.memory": f"{heap}m",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.extraJavaOptions": " ".join(java),
        "spark.ui.enabled": "false",
        # Each session would otherwise compile every query and start Python's workers anew.
        "spark.sql.artifact.isolation.enabled": "false",
        "spark.sql.codegen.cache.maxEntries": "2000",
        "spark.buffer.pageSize": "4m",  # each task clears its pages, which are 64 MB by default
        **dict.fromkeys(HISTORY_KEPT, "10"),
        "spark.sql.ui.explainMode": "simple",  # it describes every plan, even with the UI off
        "spark.python.daemon.module": "liftmart.session.worker_daemon",
        "spark.executorEnv.OMP_NUM_THREADS": "1",
        "spark.sql.shuffle.partitions": str(8 * (os.cpu_count() or 1)),
        "spark.sql.sources.parallelPartitionDiscovery.threshold": "10000",
        "spark.sql.warehouse.dir": str(folder / "data"),
        "spark.hadoop.hive.exec.scratchdir": str(scratch / "hive"),
        METASTORE_URL: f"jdbc:derby:{folder.as_posix()}/metastore;create=true",
    }


@contextmanager
def _output_to(log: Path) -> Iterator[None]:
    """A JVM started in here inherits the log as its output, and so leaves the terminal alone."""
    sys.stdout.flush()
    saved = {descriptor: os.dup(descriptor) for descriptor in (1, 2)}
    try:
        with log.open("w") as file:
            for descriptor in saved:
                os.dup2(file.fileno(), descriptor)
        yield
    finally:
        for descriptor, original in saved.items():
            os.dup2(original, descriptor)
            os.close(original)
