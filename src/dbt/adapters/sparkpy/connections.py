"""Connections that all share the process's one Spark session."""

import logging
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from typing import Any

from dbt.adapters.contracts.connection import Connection, ConnectionState
from dbt.adapters.spark.connections import (
    SparkConnectionManager,
    SparkConnectionMethod,
    SparkCredentials,
)
from dbt_common.events.functions import fire_event
from dbt_common.events.types import Note
from dbt_common.exceptions import DbtRuntimeError
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, Row, SparkSession

from liftmart.catalog import leases
from liftmart.errors import LiftmartError
from liftmart.outlets.settings import read_outlets
from liftmart.progress import log
from liftmart.session.opening import open_session
from liftmart.text import literal

ANSI = "spark.sql.ansi.enabled"


def say(message: str) -> None:
    fire_event(Note(msg=message))


class _ToTerminal(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(f"  {record.getMessage()}")


log.addHandler(_ToTerminal())
log.setLevel(logging.INFO)
log.propagate = False


@dataclass
class SparkPyCredentials(SparkCredentials):
    host: str | None = "localhost"
    method: SparkConnectionMethod = SparkConnectionMethod.SESSION
    project_root: str = "."  # set by the adapter; the embedded warehouse lives below it
    publish: list[dict[str, Any]] = field(default_factory=list)  # where the marts are copied to
    lineage: str = ""  # set by the adapter; dbt parses the project again when it changes

    def __post_init__(self) -> None:
        if self.method != SparkConnectionMethod.SESSION:
            raise DbtRuntimeError("sparkpy runs Python, so its method can only be session.")
        try:
            read_outlets(self.publish)
        except LiftmartError as error:
            raise DbtRuntimeError(str(error)) from None
        # dbt-spark forces ANSI mode off, which turns a bad cast into a silent null.
        ansi = self.server_side_parameters.get(ANSI, "true")
        super().__post_init__()
        self.server_side_parameters[ANSI] = str(ansi).lower()

    @property
    def type(self) -> str:
        return "sparkpy"

    def _connection_keys(self) -> tuple[str, ...]:
        return ("schema", "lineage")

    def session(self) -> SparkSession:
        try:
            return open_session(Path(self.project_root), self.server_side_parameters, say)
        except LiftmartError as error:
            raise DbtRuntimeError(str(error)) from None


def _binding(value: Any) -> str:
    if value is None:
        return "null"
    return str(value) if isinstance(value, int | float | Decimal) else literal(str(value))


class SessionHandle:
    """The little of the DB-API that dbt uses; the connection is its own cursor."""

    def __init__(self, spark: SparkSession) -> None:
        self._spark = spark
        self._frame: DataFrame | None = None

    def cursor(self) -> SessionHandle:
        return self

    def execute(self, sql: str, bindings: list[Any] | None = None) -> None:
        statement = sql % tuple(map(_binding, bindings)) if bindings else sql
        try:
            leases.confirm()
            self._frame = self._spark.sql(statement.strip().removesuffix(";"))
        except (LiftmartError, PySparkException) as error:
            raise DbtRuntimeError(str(error)) from error

    def fetchall(self) -> list[Row]:
        return self._frame.collect() if self._frame is not None else []

    def fetchmany(self, size: int) -> list[Row]:
        return self._frame.take(size) if self._frame is not None else []

    @property
    def description(self) -> list[tuple[Any, ...]]:
        fields = self._frame.schema.fields if self._frame is not None else []
        return [
            (f.name, f.dataType.simpleString(), None, None, None, None, f.nullable) for f in fields
        ]

    def close(self) -> None:
        self._frame = None

    cancel = rollback = close


class SparkPyConnectionManager(SparkConnectionManager):
    TYPE = "sparkpy"

    @classmethod
    def open(cls, connection: Connection) -> Connection:
        if connection.state != ConnectionState.OPEN:
            assert isinstance(connection.credentials, SparkPyCredentials)
            connection.handle = SessionHandle(connection.credentials.session())
            connection.state = ConnectionState.OPEN
        return connection
