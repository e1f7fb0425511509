"""One command at a time uses a warehouse, unless a server holds it."""

import time
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock, Timeout

from liftmart.errors import LiftmartError
from liftmart.session.server_address import ServerAddress

LOCK_WAIT_SECONDS = 600

Notify = Callable[[str], None]

_held: dict[Path, FileLock] = {}  # until the process ends


def is_sole_writer() -> bool:
    return bool(_held)


def claim(folder: Path, notify: Notify) -> ServerAddress | None:
    """Take the warehouse for this process, or give the server that holds it."""

    def settled() -> bool:
        if _acquire(folder / "in_use.lock"):
            ServerAddress.forget(folder)  # a killed server's
            return True
        return ServerAddress.find(folder) is not None

    wait_for(settled, notify)
    return ServerAddress.find(folder)


def claim_writing(folder: Path, notify: Notify) -> None:
    """Among the commands that share a server."""
    wait_for(lambda: _acquire(folder / "writing.lock"), notify)


def _acquire(path: Path) -> bool:
    if path not in _held:
        lock = FileLock(path, thread_local=False)
        try:
            lock.acquire(timeout=0)
        except Timeout:
            return False
        _held[path] = lock
    return True


def wait_for(is_done: Callable[[], bool], notify: Notify, pause: float = 0.2) -> None:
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
        time.sleep(pause)
