"""Borrows the Spark that a keeper holds between commands, which saves each the start of a JVM.

The caller holds the warehouse's lock, so the keeper has one borrower at a time.
"""

import atexit
import json
import os
import re
import select
import socket
import subprocess
import sys
import sysconfig
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from liftmart.errors import LiftmartError
from liftmart.release import code_version, digest

RECORD, LOCK = "warm.json", "warm.lock"
MINUTES_VARIABLE, DEFAULT_MINUTES = "LIFTMART_WARM_MINUTES", 10.0
CI_VARIABLES = ("CI", "GITHUB_ACTIONS", "JENKINS_URL", "TEAMCITY_VERSION", "TF_BUILD")
READ_BY_SPARK = re.compile(r"(_?JAVA|JDK|(PY)?SPARK|HADOOP|HIVE|AWS|AZURE|GOOGLE)_.*|PYTHONPATH")
ANSWER_SECONDS = 30
TIDYING_SECONDS = 3


def minutes_to_keep(settings: dict[str, str]) -> float:
    """0 for a cluster, whose executors cost money while they wait."""
    if settings.get("spark.master", "local").split("[")[0] != "local":
        return 0
    if not (given := os.environ.get(MINUTES_VARIABLE)):
        in_ci = any(
            os.environ.get(name, "").lower() not in ("", "0", "false") for name in CI_VARIABLES
        )
        return 0 if in_ci else DEFAULT_MINUTES
    if not re.fullmatch(r"[0-9]*[.]?[0-9]+", given):
        raise LiftmartError(f"{MINUTES_VARIABLE} must be a number of minutes, or 0, not {given!r}.")
    return float(given)


def identity(settings: dict[str, str]) -> str:
    """All that a running Spark can't be told anew. Installing anything changes the last part."""
    variables = [pair for pair in sorted(os.environ.items()) if READ_BY_SPARK.fullmatch(pair[0])]
    installed = Path(sysconfig.get_path("purelib")).stat().st_mtime_ns
    return digest(sorted(settings.items()), variables, sys.prefix, code_version(), installed)


def send(line: socket.socket, message: dict[str, Any]) -> None:
    line.sendall(json.dumps(message).encode() + b"\n")


def receive(line: socket.socket) -> dict[str, Any]:
    """Empty if the other side has gone, or says something else."""
    with suppress(OSError, ValueError, TypeError), line.makefile("rb") as stream:
        return dict(json.loads(stream.readline(4096)))
    return {}


@dataclass(frozen=True)
class Lease:
    """If its line closes with no goodbye, the keeper ends Spark: a write may be half done."""

    line: socket.socket
    port: int
    secret: str

    def is_alive(self) -> bool:
        return self.line.fileno() < 0 or not select.select([self.line], [], [], 0)[0]

    def give_back(self) -> None:
        with suppress(OSError), self.line:
            send(self.line, {"done": True})


def _ask(folder: Path, request: dict[str, Any]) -> tuple[socket.socket, dict[str, Any]] | None:
    with suppress(OSError, ValueError):
        record = json.loads((folder / RECORD).read_text())
        if record["folder"] == str(folder):  # a copy of a project has the original's record
            line = socket.create_connection(("127.0.0.1", record["port"]), ANSWER_SECONDS)
            send(line, request | {"token": record["token"]})
            if answer := receive(line):
                return line, answer
            line.close()
    return None


def _is_kept(folder: Path, seconds: float) -> bool:
    with suppress(Timeout), FileLock(folder / LOCK, timeout=seconds, poll_interval=0.02):
        return False
    return True


def retire(folder: Path) -> bool:
    """Ends the warehouse's keeper. Returns whether there was one."""
    was_kept = _is_kept(folder, 0)
    if was_kept:
        _ask(folder, {})
    if _is_kept(folder, TIDYING_SECONDS):  # one in another container still sees its record go
        (folder / RECORD).unlink(missing_ok=True)
    if _is_kept(folder, ANSWER_SECONDS):
        raise LiftmartError(
            "The Spark that liftmart keeps for this project does not answer. End the process"
            " liftmart.session.keeper, and run this again. Nothing is lost."
        )
    (folder / RECORD).unlink(missing_ok=True)
    return was_kept


def _start_keeper(folder: Path, job: dict[str, Any]) -> None:
    keeper = subprocess.Popen(
        [sys.executable, "-P", "-m", "liftmart.session.keeper", str(folder)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        cwd=folder.parent,
        text=True,
        start_new_session=True,
    )
    assert keeper.stdin and keeper.stdout
    with keeper.stdin, keeper.stdout:
        print(json.dumps(job), file=keeper.stdin, flush=True)  # settings may hold passwords
        if trouble := keeper.stdout.read():
            raise LiftmartError(trouble)
    keeper.returncode = 0  # it outlives this command, which must not wait for it


def borrow(folder: Path, settings: dict[str, str], minutes: float) -> Lease:
    request = {"identity": identity(settings), "minutes": minutes}
    if not (answered := _is_kept(folder, 0) and _ask(folder, request)):
        retire(folder)
        _start_keeper(folder, request | {"settings": settings})
        answered = _ask(folder, request)
    if not answered:
        raise LiftmartError(f"Spark did not start. See {folder / 'spark.log'}.")
    lease = Lease(answered[0], **answered[1])
    atexit.register(lease.give_back)
    return lease
