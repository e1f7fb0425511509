"""Runs a dbt Python model's compiled code on the profile's own Spark session."""

import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from dbt.adapters.base import PythonJobHelper
from dbt_common.exceptions import DbtRuntimeError
from pyspark.sql import SparkSession

from dbt.adapters.sparkpy.connections import SparkPyCredentials
from liftmart.errors import LiftmartError

OWN_IMPORT = re.compile(r"^from liftmart[\w.]* import [\w, ]+$", re.MULTILINE)
_importing = threading.Lock()


@contextmanager
def plain_errors() -> Iterator[None]:
    try:
        yield
    except LiftmartError as error:
        raise DbtRuntimeError(str(error)) from None


def execute(code: str, spark: SparkSession) -> dict[str, Any]:
    names: dict[str, Any] = {"__name__": "__main__", "spark": spark}
    # SciPy's modules import one another, so two threads that begin with different ones deadlock.
    with _importing:
        exec("\n".join(OWN_IMPORT.findall(code)), {})
    exec(compile(code, "<dbt python model>", "exec"), names)
    return names


def call_model(code: str, spark: SparkSession, read: Callable[[str], Any]) -> Any:
    names = execute(code, spark)
    return names["model"](names["dbtObj"](read), spark)


class SessionJobHelper(PythonJobHelper):
    def __init__(self, parsed_model: dict[str, Any], credentials: SparkPyCredentials) -> None:
        self._credentials = credentials

    def submit(self, compiled_code: str) -> None:
        with plain_errors():
            try:
                execute(compiled_code.lstrip(), self._credentials.session())
            except LiftmartError:
                raise
            except Exception as error:
                raise DbtRuntimeError(f"{type(error).__name__}: {error}") from error
