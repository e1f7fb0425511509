"""The process that holds a project's embedded Spark between commands.

It never repairs anything. Whenever Spark may be in a state that a fresh one would not be, it kills
Spark and ends, and the next command starts another. A warehouse is safe to kill at any moment.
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
from liftmart.session.launch import launch
from liftmart.session.stopping import wait_until_gone

POLL_SECONDS = 0.25
REQUEST_SECONDS = 1
LEAST_FREE_MEMORY = 0.2  # of the machine's, below which an idle Spark makes room


def _marks(folder: Path) -> list[object]:
    """They change if the warehouse is moved, deleted, or overwritten from a backup."""
    try:
        found = [(folder / name).stat() for name in (warm.RECORD, "metastore/service.properties")]
    except OSError:
        return []
    return [(stat.st_ino, stat.st_ctime_ns) for stat in found]


@dataclass
class Keeper:
    folder: Path
    spark: SparkSession
    identity: str
    minutes: float
    token: str
    marks: list[object]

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
        door = self._gateway.jvm.org.apache.spark.api.python.Py4JServer(context._jsc.getConf())
        door.start()
        warm.send(line, {"port": door.getListeningPort(), "secret": door.secret()})
        while not select.select([line], [], [], POLL_SECONDS)[0]:
            if not self._is_sound():
                return False
        if not warm.receive(line) or context._jsc.sc().isStopped():
            return False
        door.shutdown()
        self.spark.catalog.clearCache()
        # Python's workers hold the modules that a user's own models imported, as they were then.
        for daemon in psutil.Process(self._gateway.proc.pid).children():
            for worker in daemon.children():
                with suppress(psutil.Error):
                    worker.kill()
        context._jvm.System.gc()  # which deletes the command's shuffled rows
        return not context.statusTracker().getActiveJobsIds()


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
            Keeper(folder, spark, job["identity"], job["minutes"], token, marks).keep(listener)
        except Exception as error:
            print(describe(error), end="", flush=True)
        finally:
            wait_until_gone(psutil.Process().children(recursive=True), seconds=0)
            if _marks(folder) == marks:  # otherwise the folder is no longer this one's to tidy
                (folder / warm.RECORD).unlink()
                shutil.rmtree(folder / "scratch", ignore_errors=True)
    os._exit(0)  # Spark's own farewells would wait on the dead JVM


if __name__ == "__main__":
    main(Path(sys.argv[1]))
