"""The process that holds a project's embedded Spark between commands.

It never repairs anything. Whenever Spark may be in a state that a fresh one would not be, it ends
Spark and itself, and the next command starts another. A warehouse is safe to kill at any moment.
"""

import json
import os
import secrets
import select
import shutil
import signal
import socket
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil
from filelock import FileLock
from pyspark.sql import SparkSession

from liftmart.errors import describe
from liftmart.session import warm
from liftmart.session.folder import write_secret
from liftmart.session.launch import launch, open_door
from liftmart.session.stopping import wait_until_gone

POLL_SECONDS = 0.25
REQUEST_SECONDS = 1
OWN_FILES = {"spark.jars", "spark.files", "spark.archives", "spark.submit.pyFiles"}
LEAST_FREE_MEMORY = 0.2  # of the machine's, below which an idle Spark makes room


def _marks(folder: Path) -> list[object]:
    """They change if the warehouse is moved, deleted, or overwritten from a backup."""

    def mark(name: str) -> object:
        with suppress(OSError):  # a profile with a metastore of its own has no second file
            stat = (folder / name).stat()
            return stat.st_ino, stat.st_ctime_ns
        return None

    return list(map(mark, (warm.RECORD, "metastore/service.properties")))


def _count_copies(spark: SparkSession) -> int:
    context: Any = spark.sparkContext
    return len(context.listFiles + context.listArchives) + int(context._jsc.sc().listJars().size())


@dataclass
class Keeper:
    folder: Path
    spark: SparkSession
    identity: str
    minutes: float
    token: str
    marks: list[object]
    fixed_copies: int  # the jars of spark.jars.packages, which never change

    @property
    def _gateway(self) -> Any:
        return self.spark.sparkContext._gateway

    def _is_sound(self) -> bool:
        return self._gateway.proc.poll() is None and _marks(self.folder) == self.marks

    def keep(self, listener: socket.socket) -> None:
        idle_since = time.monotonic()
        while self._is_sound() and time.monotonic() - idle_since < 60 * self.minutes:
            if not select.select([listener], [], [], POLL_SECONDS)[0]:
                memory = psutil.virtual_memory()
                if memory.available < LEAST_FREE_MEMORY * memory.total:
                    return
                continue
            with listener.accept()[0] as line:
                line.settimeout(REQUEST_SECONDS)
                request = warm.receive(line)
                if not secrets.compare_digest(ascii(request.get("token")), ascii(self.token)):
                    continue
                if request.get("identity") != self.identity or not self._is_sound():
                    return
                self.minutes = request["minutes"]
                if not self._lend(line):
                    return
            idle_since = time.monotonic()

    def _lend(self, line: socket.socket) -> bool:
        """Whether Spark came back fit for the next command."""
        context: Any = self.spark.sparkContext
        # A door of its own for each command, so that all it made in the JVM goes when it does.
        door = open_door(self.spark)
        warm.send(line, {"port": door.getListeningPort(), "secret": door.secret()})
        while not select.select([line], [], [], POLL_SECONDS)[0]:
            if not self._is_sound():
                return False
        if not warm.receive(line) or context._jsc.sc().isStopped():
            return False
        door.shutdown()
        self.spark.catalog.clearCache()
        self.spark._jsparkSession.sharedState().globalTempViewManager().clear()
        # Python's workers hold the modules that a user's own models imported, as they were then.
        for daemon in psutil.Process(self._gateway.proc.pid).children():
            for worker in daemon.children():
                with suppress(psutil.Error):
                    worker.kill()
        context._jvm.System.gc()  # which deletes the command's shuffled rows
        # Spark never reads a file or a jar again, however the user has changed it since.
        has_copies = _count_copies(self.spark) > self.fixed_copies
        return not (has_copies or context.statusTracker().getActiveJobsIds())


def main(folder: Path) -> None:
    job, token, marks = json.loads(sys.stdin.readline()), secrets.token_hex(), None
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with FileLock(folder / warm.LOCK), socket.create_server(("127.0.0.1", 0)) as listener:
        try:
            spark = launch(folder, job["settings"])
            record = {"folder": str(folder), "port": listener.getsockname()[1], "token": token}
            write_secret(folder / warm.RECORD, json.dumps(record))
            marks = _marks(folder)
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # tells the command that all is ready
            fixed = 0 if job["settings"].keys() & OWN_FILES else _count_copies(spark)
            fixed *= "spark.jars.packages" in job["settings"]
            Keeper(folder, spark, job["identity"], job["minutes"], token, marks, fixed).keep(
                listener
            )
        except Exception as error:
            print(describe(error), end="", flush=True)
        finally:
            # Otherwise the folder is no longer this one's, and Spark must not tidy up in it.
            is_ours, processes = _marks(folder) == marks, psutil.Process().children(recursive=True)
            for process in processes if is_ours else []:
                with suppress(psutil.Error):
                    process.terminate()
            wait_until_gone(processes, warm.TIDYING_SECONDS * is_ours)
            if is_ours:
                (folder / warm.RECORD).unlink(missing_ok=True)
                shutil.rmtree(folder / "scratch", ignore_errors=True)
    os._exit(0)  # Spark's own farewells would wait on the dead JVM


if __name__ == "__main__":
    main(Path(sys.argv[1]))
