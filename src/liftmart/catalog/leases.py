"""One command at a time writes to a schema, among all the machines that share its metastore.

A lease is a view with a number. A metastore lets only one command create a name, and whoever
creates the next number holds the schema. The holder shows that it lives by changing a property of
the view. A lease whose property stops changing is taken over, so no two clocks need agree.
"""

import atexit
import os
import socket
import threading
import time
import uuid
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil
from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from liftmart import storage
from liftmart.errors import LiftmartError
from liftmart.release import digest
from liftmart.session.launch import METASTORE_URL
from liftmart.session.locks import Notify, wait_for
from liftmart.text import literal, quoted

PREFIX = "liftmart_lease_"
BEAT_SECONDS = 10
SILENT_SECONDS = 60  # after which a lease is taken over
POLL_SECONDS = 1
RELEASED = "released"
ELSEWHERE = ("uris", "client.factory.class")  # settings of Hive that name another metastore
REFUSALS = (PySparkException, Py4JJavaError)


def is_shared(spark: SparkSession) -> bool:
    """Otherwise all of the warehouse is in one project's folder, and a lock file guards it."""
    is_derby = (spark.conf.get(METASTORE_URL, None) or "").startswith("jdbc:derby:")
    is_local = storage.local_path(spark.conf.get("spark.sql.warehouse.dir") or "")
    named = (spark.conf.get(f"spark.hadoop.hive.metastore.{key}", None) for key in ELSEWHERE)
    return not (is_derby and is_local) or any(named)


def _this_machine() -> str:
    """The same only where a process id means the same."""
    namespace = Path("/proc/self/ns/pid")
    inside = namespace.stat().st_ino if namespace.exists() else None
    return digest(socket.gethostname(), uuid.getnode(), int(psutil.boot_time()), inside)


def _has_ended(holder: dict[str, str]) -> bool:
    if holder["beat"] == RELEASED:
        return True
    try:
        is_here = holder["machine"] == _this_machine()
        return is_here and psutil.Process(int(holder["pid"])).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@dataclass
class Lease:
    spark: SparkSession
    schema: str
    number: int = 0
    _seen: tuple[object, float] = (None, 0.0)  # another's lease, and since when it has been so
    _renewed_at: float = 0.0  # by the clock on the wall, which goes on while a laptop sleeps
    _over: threading.Event = field(default_factory=threading.Event)
    _renewing: threading.RLock = field(default_factory=threading.RLock)

    def _view(self, number: int) -> str:
        return f"{quoted(self.schema)}.{PREFIX}{number}"

    def _numbers(self) -> list[int]:
        listed = self.spark.sql(f"show tables in {quoted(self.schema)} like '{PREFIX}*'").collect()
        return sorted(int(n) for _, name, _ in listed if (n := name[len(PREFIX) :]).isdigit())

    def _holder(self, number: int) -> dict[str, str] | None:
        with suppress(*REFUSALS):  # it has just been taken over
            return dict(self.spark.sql(f"show tblproperties {self._view(number)}").collect())
        return None

    def _is_free(self, number: int, holder: dict[str, str] | None) -> bool:
        if self._seen[0] != (number, holder):
            self._seen = (number, holder), time.monotonic()
        is_silent = time.monotonic() - self._seen[1] > SILENT_SECONDS
        return is_silent or (holder is not None and _has_ended(holder))

    def try_to_take(self) -> bool:
        earlier = self._numbers()
        last = max(earlier, default=0)
        holder = self._holder(last) if earlier else None
        if earlier and not self._is_free(last, holder):
            return False
        me = {"host": socket.gethostname(), "machine": _this_machine(), "pid": str(os.getpid())}
        properties = ", ".join(f"{key} = {literal(value)}" for key, value in me.items())
        self.number, self._renewed_at = last + 1, time.time()
        try:
            self.spark.sql(
                f"create view {self._view(self.number)} tblproperties ({properties}, beat = '0')"
                " as select 1 as held"
            )
        except REFUSALS:
            if self._numbers() == earlier:  # nobody was quicker, so the cause is another
                raise
            return False
        # The last holder may have woken meanwhile. It writes and then looks, as we do, so at
        # least one of us sees the other.
        if self._numbers()[-1] != self.number or (earlier and self._holder(last) != holder):
            self.spark.sql(f"drop view if exists {self._view(self.number)}")
            return False
        for number in earlier:
            self.spark.sql(f"drop view if exists {self._view(number)}")
        threading.Thread(target=self._keep, daemon=True).start()
        return True

    def _set_beat(self, beat: str) -> None:
        self.spark.sql(f"alter view {self._view(self.number)} set tblproperties (beat = '{beat}')")

    def _keep(self) -> None:
        while not self._over.wait(1):
            with suppress(Exception):  # the command's next write finds out for itself
                self.confirm(within=BEAT_SECONDS)

    def confirm(self, within: float) -> None:
        with self._renewing:
            started = time.time()
            if not (self._over.is_set() or 0 <= started - self._renewed_at < within):
                try:
                    self._set_beat(uuid.uuid4().hex)
                finally:
                    if self._numbers()[-1:] != [self.number]:
                        self._over.set()
                        self._raise_if_lost()
                self._renewed_at = started
            self._raise_if_lost()

    def _raise_if_lost(self) -> None:
        if self._over.is_set():
            raise LiftmartError(
                f"This command was paused or cut off for over {SILENT_SECONDS} seconds, and another"
                " one has taken the warehouse over. Nothing is lost: run it again."
            )

    def release(self) -> None:
        with self._renewing, suppress(Exception):  # if this fails, the lease runs out by itself
            self._over.set()
            self._set_beat(RELEASED)


_held: dict[str, Lease] = {}
_taking = threading.Lock()


def take(spark: SparkSession, schema: str, notify: Notify) -> None:
    with _taking:
        if schema not in _held and is_shared(spark):
            lease = Lease(spark, schema)
            wait_for(lease.try_to_take, notify, POLL_SECONDS)
            _held[schema] = lease
            atexit.register(release_all)  # now, so that it runs before Spark is given back


def holds_any() -> bool:
    return bool(_held)


def confirm() -> None:
    """To call before each change. Raises if another command may be writing by now."""
    for lease in list(_held.values()):
        lease.confirm(within=SILENT_SECONDS / 3)


def number(schema: str) -> int | None:
    return _held[schema].number if schema in _held else None


def release_all() -> None:
    while _held:
        _held.popitem()[1].release()
