"""How a command finds the `liftmart serve` that holds its warehouse, and joins it."""

import json
import os
import secrets
import uuid
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import psutil

from liftmart.errors import LiftmartError
from liftmart.release import code_version, digest
from liftmart.session import stopping
from liftmart.session.folder import write_secret

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

FILE = "server.json"


def identity(settings: dict[str, str]) -> str:
    """The server's tasks run its own copy of the code, under the settings it started with."""
    return digest(sorted(settings.items()), code_version())


@dataclass(frozen=True)
class ServerAddress:
    port: int
    identity: str
    pid: int = field(default_factory=os.getpid)
    token: str = field(default_factory=secrets.token_hex)
    # Spark keeps a Python daemon for each session, so commands share these two.
    reading_session: str = field(default_factory=lambda: str(uuid.uuid4()))
    writing_session: str = field(default_factory=lambda: str(uuid.uuid4()))

    @classmethod
    def find(cls, folder: Path) -> ServerAddress | None:
        try:
            return cls(**json.loads((folder / FILE).read_text()))
        except FileNotFoundError:
            return None

    @staticmethod
    def forget(folder: Path) -> None:
        (folder / FILE).unlink(missing_ok=True)

    def publish(self, folder: Path) -> None:
        """For its owner's eyes only: the token lets its holder run code in the server."""
        write_secret(folder / FILE, json.dumps(asdict(self)))

    def stop(self) -> bool:
        """False if its process is out of sight, as from another container."""
        with suppress(psutil.Error):
            if "serve" in (server := psutil.Process(self.pid)).cmdline():
                processes = [server, *server.children(recursive=True)]
                server.terminate()
                stopping.wait_until_gone(processes)
                return True
        return False

    def connect(self, folder: Path, settings: dict[str, str], writes: bool) -> SparkSession:
        from pyspark.sql import SparkSession

        from liftmart.engines.spark.versions import HAS_CONNECT

        if identity(settings) != self.identity:
            raise LiftmartError(
                "liftmart serve is running with another profile or another version of liftmart."
                " Stop it, or start it again."
            )
        # From another container its process is out of sight, and only its port tells.
        process = psutil.Process(self.pid) if psutil.pid_exists(self.pid) else psutil.Process()

        def is_alive() -> bool:
            with suppress(psutil.NoSuchProcess):
                runs = process.status() != psutil.STATUS_ZOMBIE and self.find(folder) == self
                return runs and stopping.is_listening("127.0.0.1", self.port)
            return False

        # Spark's client would try to reach a dead server for ten minutes, for each query.
        stopping.watch_spark(
            is_alive,
            "liftmart serve stopped, so this command did too. Nothing is lost: run it again.",
        )
        session = self.writing_session if writes else self.reading_session
        if not HAS_CONNECT:
            return self._attached(session if writes else uuid.uuid4().hex)
        url = f"sc://localhost:{self.port}/;token={self.token};session_id={session}"
        spark = SparkSession.builder.remote(url).getOrCreate()
        if writes:
            spark.interruptAll()  # a killed build's jobs would go on writing beside ours
            stopping.cancel_with(spark.interruptAll)
        else:
            spark.addTag(tag := uuid.uuid4().hex)  # other readers share the session
            stopping.cancel_with(partial(spark.client.interrupt_tag, tag))
        return spark

    def _attached(self, job_group: str) -> SparkSession:
        from liftmart.session.launch import attach

        spark = attach(self.port, self.token)
        spark.conf.set("spark.jobGroup.id", job_group)  # each of its queries' jobs inherits this
        stopping.cancel_with(cancel := partial(spark.sparkContext.cancelJobGroup, job_group))
        cancel()  # a killed build's
        return spark
