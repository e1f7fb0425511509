"""Messages for whoever is watching a build. The dbt adapter shows this logger on the terminal."""

import logging
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar, copy_context

INTERVAL_SECONDS = 15.0
QUIET_SECONDS = 0.5

log = logging.getLogger("liftmart")
heartbeat = log.getChild("heartbeat")  # says that long work goes on
announce = log.info
_activity: ContextVar[list[str]] = ContextVar("activity")


def report(activity: str) -> None:
    """Say what the enclosing `working_on` is doing now."""
    _activity.get([""])[0] = activity


@contextmanager
def working_on(label: str, activity: str) -> Iterator[None]:
    """Announces the latest activity at intervals, so quick work says nothing and long work does."""
    latest, started, done = [activity], time.monotonic(), threading.Event()

    def repeat() -> None:
        while not done.wait(INTERVAL_SECONDS):
            heartbeat.info(f"{label}: {latest[0]} ({time.monotonic() - started:.0f} s)")

    token = _activity.set(latest)
    threading.Thread(target=copy_context().run, args=(repeat,), daemon=True).start()
    try:
        yield
    finally:
        done.set()
        _activity.reset(token)


@contextmanager
def showing_progress() -> Iterator[Callable[[str], None]]:
    """For work in a notebook or a terminal: one line that is rewritten, and gone at the end."""
    is_watched = "ipykernel" in sys.modules or (sys.stdout and sys.stdout.isatty())
    started, width = time.monotonic(), 0

    def rewrite(line: str) -> None:
        nonlocal width
        print(f"\r{line:<{width}}\r", end="", flush=True)
        width = len(line)

    def show(activity: str) -> None:
        log.info(activity)
        if is_watched and (seconds := time.monotonic() - started) > QUIET_SECONDS:
            rewrite(f"liftmart: {activity} ({seconds:.0f} s)")

    try:
        yield show
    finally:
        if width:
            rewrite("")
