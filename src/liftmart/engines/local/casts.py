"""Values as text, and text as numbers or times, as Spark casts them."""

import re
from collections.abc import Callable
from datetime import datetime
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

TEXT = pa.large_string()
MOMENT = re.compile(
    r"(\d{4})-(\d\d?)-(\d\d?)"
    r"(?:[ T](\d\d?)(?::(\d\d?)(?::\d\d?(?:[.]\d*)?\s*(?:Z|UTC|[-+][\d:]+)?)?)?)?"
)
NUMBER = r"^[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)?$"


def _by_distinct(values: pa.Array, convert: Callable[[Any], Any], kind: pa.DataType) -> pa.Array:
    coded = values.dictionary_encode()
    return pa.array(map(convert, coded.dictionary.to_pylist()), kind).take(coded.indices)


def _java_text(value: np.floating) -> str:
    if np.isinf(value):
        return "Infinity" if value > 0 else "-Infinity"
    if value == 0 or 1e-3 <= abs(value) < 1e7:
        return np.format_float_positional(value, trim="0")
    digits, power = np.format_float_scientific(value, trim="0").split("e")
    return f"{digits}E{int(power)}"


def as_text(values: pa.Array) -> pa.Array:
    if pa.types.is_floating(values.type):
        number = values.type.to_pandas_dtype()
        return _by_distinct(values, lambda value: _java_text(number(value)), TEXT)
    if pa.types.is_timestamp(values.type):
        text = values.cast(pa.timestamp("us")).cast(TEXT)
        return pc.replace_substring_regex(text, r"(\.[0-9]*[1-9])0*$|\.0+$", r"\1")
    if pa.types.is_nested(values.type) or "binary" in str(values.type):
        return pa.array([v if v is None else str(v) for v in values.to_pylist()], TEXT)
    return values.cast(TEXT)


def whole_as_text(values: pa.Array) -> pa.Array:
    """Fractions as `as_text` gives them, and whole numbers with no point."""
    if pa.types.is_decimal(values.type) and not values.type.scale:
        return values.cast(TEXT)
    is_exact = pa.types.is_floating(values.type) and pc.all(pc.less(pc.abs(values), 2**53)).as_py()
    if is_exact and pc.floor(values).equals(values):
        return values.cast(pa.int64()).cast(TEXT)
    return _by_distinct(as_text(values), _without_point, TEXT)


def _without_point(text: str) -> str:
    number = Decimal(text)
    return str(int(number)) if number.is_finite() and number == int(number) else text


def text_as_number(text: pa.Array) -> pa.Array:
    return pc.if_else(pc.match_substring_regex(text, NUMBER), text, None).cast(pa.float64())


def text_as_days(text: pa.Array) -> pa.Array:
    """Days since 1970, to the minute and whatever the time zone."""

    def days(value: str) -> float | None:
        found = MOMENT.fullmatch(value)
        year, month, day, hour, minute = map(int, found.groups("0")) if found else [0] * 5
        try:
            since = datetime(year, month, day, hour, minute) - datetime(1970, 1, 1)
        except ValueError:
            return None
        return since.days + hour / 24 + minute / 1440

    return _by_distinct(pc.if_else(pc.match_like(text, "%-%-%"), text, None), days, pa.float64())
