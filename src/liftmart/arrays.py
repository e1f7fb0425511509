"""The array type that the mathematics uses, and a form of it that is stored as JSON."""

import base64
import io
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, PlainSerializer, PlainValidator

Array = NDArray[Any]


def _to_text(array: Array) -> str:
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return base64.b64encode(buffer.getvalue()).decode()


def _from_text(value: str | Array) -> Array:
    if isinstance(value, str):
        return np.asarray(np.load(io.BytesIO(base64.b64decode(value)), allow_pickle=False))
    return np.asarray(value)


StoredArray = Annotated[
    Array, PlainValidator(_from_text), PlainSerializer(_to_text, when_used="json")
]


class Stored(BaseModel):
    """A value that is kept with a run, as JSON."""

    model_config = ConfigDict(frozen=True, ser_json_inf_nan="constants")
