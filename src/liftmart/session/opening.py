"""The one Spark session of a process: a server's, one that is kept warm, or its own."""

import logging
import os
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlparse

from pyspark.sql import SparkSession

from liftmart.engines.spark.direct import use_storage_of
from liftmart.engines.spark.versions import HAS_CONNECT
from liftmart.errors import LiftmartError
from liftmart.session import stopping, warm
from liftmart.session.compatibility import check_executors, check_version
from liftmart.session.folder import warehouse_folder
from liftmart.session.launch import SETTINGS, attach, launch
from liftmart.session.locks import Notify, claim, claim_writing

CONNECT_PORT = 15002
PROXIES = {"grpc_proxy", "https_proxy", "http_proxy"}  # gRPC honours these


@dataclass
class _Process:
    spark: SparkSession | None = None
    opening: threading.Lock = field(default_factory=threading.Lock)


_process = _Process()


def open_session(
    project: Path, settings: dict[str, str], notify: Notify, writes: bool = True
) -> SparkSession:
    """`settings` are the profile's, and win over ours. Readers of a server wait for nobody."""
    with _process.opening:
        if _process.spark is None:
            for name in ("DataFrameQueryContextLogger", "SQLQueryContextLogger"):
                logging.getLogger(name).disabled = True  # they repeat each error as JSON
            folder = warehouse_folder(project)
            if server := claim(folder, notify):
                if writes:
                    claim_writing(folder, notify)
                _process.spark = server.connect(folder, settings, writes)
            elif "spark.remote" in settings:
                _process.spark = _remote(settings, writes)
            else:
                _process.spark = _embedded(folder, settings)
            use_storage_of(_process.spark)
        return _process.spark


def _embedded(folder: Path, settings: dict[str, str]) -> SparkSession:
    is_alive: Callable[[], bool]
    if minutes := warm.minutes_to_keep(settings):
        lease = warm.borrow(folder, settings, minutes)
        spark, is_alive = attach(lease.port, lease.secret), lease.is_alive
    else:
        warm.retire(folder)
        spark = launch(folder, settings)
        gateway: Any = spark.sparkContext._gateway
        is_alive = lambda: not gateway.proc or gateway.proc.poll() is None  # noqa: E731
    stopping.watch_spark(
        is_alive, f"Spark stopped, so this command did too. See {folder / 'spark.log'}."
    )
    return spark


def _remote(settings: dict[str, str], writes: bool) -> SparkSession:
    if not HAS_CONNECT:
        raise LiftmartError(
            "spark.remote needs Spark 4.0 or later, both here and on the server. With Spark 3.5,"
            " name the cluster in spark.master instead."
        )
    place = urlparse(settings["spark.remote"].split(";")[0])
    is_alive = partial(stopping.is_listening, place.hostname or "", place.port or CONNECT_PORT)
    if place.hostname and not os.environ.keys() & PROXIES:  # through one, there is no telling
        stopping.watch_spark(
            is_alive,
            f"The Spark server at {place.netloc} does not answer. Nothing is lost: run this"
            " command again when it is back.",
            misses=6,
        )
    spark = SparkSession.builder.config(map={**SETTINGS, **settings}).getOrCreate()
    check_version(spark.version, f"The server at {place.netloc}")
    stopping.cancel_with(spark.interruptAll)
    if writes:  # this process deletes the folders that the server writes
        check_executors(spark)
    return spark
