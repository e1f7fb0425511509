"""The one Spark session of a process: a running server's, or one that it starts itself."""

import logging
import os
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlparse

from filelock import FileLock, Timeout
from pyspark.sql import SparkSession

from liftmart.errors import LiftmartError
from liftmart.warehouse import stopping, storage
from liftmart.warehouse.launch import SETTINGS, check_executors_share_storage, launch
from liftmart.warehouse.server_address import ServerAddress

LOCK_WAIT_SECONDS = 600
CONNECT_PORT = 15002
PROXIES = {"grpc_proxy", "https_proxy", "http_proxy"}  # gRPC honours these

Notify = Callable[[str], None]


@dataclass
class _Process:
    spark: SparkSession | None = None
    locks: list[FileLock] = field(default_factory=list)  # held until the process ends
    opening: threading.Lock = field(default_factory=threading.Lock)


_process = _Process()


def warehouse_folder(project: Path) -> Path:
    folder = project.resolve() / "warehouse"
    folder.mkdir(mode=0o700, exist_ok=True)
    storage.make_private(folder)
    return folder


def schema_record(project: Path, target_schema: str) -> Path:
    """Names the schema in which dbt put the marts, which a project may choose for itself."""
    return warehouse_folder(project) / f"{target_schema}.marts"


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
                    _wait(lambda: _acquire(folder / "writing.lock"), notify)
                _process.spark = server.connect(folder, settings, writes)
            elif "spark.remote" in settings:
                _process.spark = _remote(settings, writes)
            else:
                _process.spark = launch(folder, settings)
                gateway: Any = _process.spark.sparkContext._gateway
                if gateway.proc:
                    stopping.watch_spark(
                        lambda: gateway.proc.poll() is None,
                        f"Spark stopped, so this command did too. See {folder / 'spark.log'}.",
                    )
        return _process.spark


def _remote(settings: dict[str, str], writes: bool) -> SparkSession:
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
    stopping.cancel_with(spark.interruptAll)
    if writes:  # this process deletes the folders that the server writes
        check_executors_share_storage(spark)
    return spark


def is_sole_writer() -> bool:
    return bool(_process.locks)


def claim(folder: Path, notify: Notify) -> ServerAddress | None:
    """Take the warehouse for this process, or give the server that holds it."""

    def settled() -> bool:
        if _acquire(folder / "in_use.lock"):
            ServerAddress.forget(folder)  # a killed server's
            return True
        return ServerAddress.find(folder) is not None

    _wait(settled, notify)
    return ServerAddress.find(folder)


def _acquire(path: Path) -> bool:
    lock = next((held for held in _process.locks if held.lock_file == str(path)), None)
    try:
        if lock is None:
            lock = FileLock(path, thread_local=False)
            lock.acquire(timeout=0)
            _process.locks.append(lock)
    except Timeout:
        return False
    return True


def _wait(is_done: Callable[[], bool], notify: Notify) -> None:
    if is_done():
        return
    notify("Another dbt or liftmart command is using this warehouse. Waiting for it to finish.")
    deadline = time.monotonic() + LOCK_WAIT_SECONDS
    while not is_done():
        if time.monotonic() > deadline:
            raise LiftmartError(
                f"The warehouse is still in use after {LOCK_WAIT_SECONDS // 60} minutes. Try again"
                " when the other command has finished."
            )
        time.sleep(0.2)
