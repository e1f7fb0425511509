"""LightGBM, imported late: that is slow, and on a Mac it needs a library that pip doesn't bring."""

from functools import cache
from importlib import import_module
from typing import Any

from liftmart.errors import LiftmartError


def lightgbm() -> Any:
    try:
        return import_module("lightgbm")
    except OSError as error:
        raise LiftmartError(
            "LightGBM, which fits liftmart's trees, needs the OpenMP library and could not load it."
            " On macOS, run: brew install libomp. On Debian or Ubuntu, run: apt install libgomp1."
            " To go without it, name the algorithms ridge and logistic in the spec's model_stages."
        ) from error


@cache
def has_lightgbm() -> bool:
    try:
        return bool(lightgbm())
    except LiftmartError:
        return False
