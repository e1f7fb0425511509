"""Ends a command at once, with one line, on Ctrl-C or when its Spark is gone.

A build is safe to kill at any moment, so nothing is worth waiting for. A program that only imports
liftmart or dbt never calls `guard`, and is never ended from here.
"""

import os
import signal
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NoReturn

import psutil

CANCEL_SECONDS = 2
POLL_SECONDS = 0.5
INTERRUPTED = "Stopped by Ctrl-C. Nothing is lost, and a build carries on when you run it again."


@dataclass
class _Command:
    terminal: int | None = None  # a copy of stderr, which goes to a log while Spark starts
    cancel: Callable[[], object] = lambda: None  # stops this command's jobs on a server
    check_spark: Callable[[], None] = lambda: None
    ending: threading.Lock = field(default_factory=threading.Lock)


_command = _Command()


def guard() -> None:
    """For the main thread of a process that runs one command."""
    if _command.terminal:
        return
    _command.terminal = os.dup(2)
    # A handler runs only when the main thread wakes, which can take as long as a model does.
    receiver, sender = socket.socketpair()
    sender.setblocking(False)
    signal.set_wakeup_fd(sender.detach())
    signal.signal(signal.SIGINT, _leave_to_the_watcher)

    def watch() -> None:
        while number := receiver.recv(1):
            if number[0] == signal.SIGINT and signal.getsignal(number[0]) is _leave_to_the_watcher:
                _end(INTERRUPTED, 130)

    threading.Thread(target=watch, daemon=True).start()


def _leave_to_the_watcher(*_: object) -> None:
    """A command with a handler of its own, such as serve, replaces this one."""


def cancel_with(cancel: Callable[[], object]) -> None:
    _command.cancel = cancel


def watch_spark(is_alive: Callable[[], bool], message: str, misses: int = 1) -> None:
    """End the command once `is_alive` has been false this many times running."""

    def check() -> None:
        for _ in range(misses):
            time.sleep(POLL_SECONDS)
            if is_alive():
                return
        _command.cancel = lambda: None
        _end(message, 1)

    def watch() -> None:
        while True:
            check()

    if _command.terminal:
        _command.check_spark = check
        threading.Thread(target=watch, daemon=True).start()


def end_if_spark_is_gone() -> None:
    """To call before an error is shown, since Spark's death may be its cause."""
    _command.check_spark()


def wait_until_gone(processes: list[psutil.Process], seconds: float = 30) -> None:
    """One that nobody has waited for counts as gone. Whichever outlast the wait are killed."""
    deadline = time.monotonic() + seconds
    for process in processes:
        with suppress(psutil.Error):
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                if time.monotonic() > deadline:
                    process.kill()
                time.sleep(0.01)


def is_listening(host: str, port: int) -> bool:
    with suppress(OSError), socket.create_connection((host, port), timeout=2):
        return True
    return False


def _end(message: str, code: int) -> NoReturn:
    if not _command.ending.acquire(blocking=False):
        threading.Event().wait()  # the first reason is the one to give
    for descriptor in (1, 2):  # other threads would now report what this breaks
        os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
    with suppress(OSError):
        os.write(_command.terminal or 2, f"liftmart: {message}\n".encode())
    cancelling = threading.Thread(target=_command.cancel, daemon=True)
    cancelling.start()
    cancelling.join(CANCEL_SECONDS)
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            child.kill()
    os._exit(code)
