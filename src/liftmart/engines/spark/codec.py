"""Named arrays as one binary value, in Arrow's stream format, read back without a copy."""

import json
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property

import numpy as np
import pyarrow as pa

from liftmart.arrays import Array


def _type_of(array: Array) -> pa.DataType | None:
    if array.dtype != object:
        return None
    return pa.large_binary() if array.size and isinstance(array.flat[0], bytes) else pa.string()


def to_bytes(arrays: Mapping[str, Array]) -> pa.Buffer:
    flat = [pa.array(array.ravel(), _type_of(array)) for array in arrays.values()]
    lists = [pa.LargeListArray.from_arrays([0, len(values)], values) for values in flat]
    shapes = json.dumps({name: array.shape for name, array in arrays.items()})
    return stream(pa.record_batch(lists, names=list(arrays), metadata={"shapes": shapes}))


def stream(batch: pa.RecordBatch) -> pa.Buffer:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, batch.schema) as writer:
        writer.write_batch(batch)
    return sink.getvalue()


def row(**cells: int | bytes | pa.Buffer) -> pa.RecordBatch:
    """A batch of one row, of 32-bit integers and binary values."""

    def cell(value: int | bytes | pa.Buffer) -> pa.Array:
        if isinstance(value, int):
            return pa.array([value], pa.int32())
        offsets = pa.py_buffer(np.array([0, len(value)], np.int32))
        return pa.Array.from_buffers(pa.binary(), 1, [None, offsets, pa.py_buffer(value)])

    return pa.record_batch({name: cell(value) for name, value in cells.items()})


class Arrays(Mapping[str, Array]):
    """Fetches the value when an array is first asked for."""

    def __init__(self, fetch: Callable[[], pa.Buffer]) -> None:
        self._fetch = fetch
        self._decoded: dict[str, Array] = {}

    @classmethod
    def of(cls, value: pa.Buffer) -> Arrays:
        return cls(lambda: value)

    @cached_property
    def _batch(self) -> pa.RecordBatch:
        return pa.ipc.open_stream(self._fetch()).read_next_batch()

    @cached_property
    def _shapes(self) -> dict[str, list[int]]:
        return dict(json.loads(self._batch.schema.metadata[b"shapes"]))

    def __getitem__(self, name: str) -> Array:
        if name not in self._decoded:
            shape = self._shapes[name]
            values = self._batch[name].values.to_numpy(zero_copy_only=False)
            # Values inside Parquet pages start at any byte, and BLAS needs them aligned.
            self._decoded[name] = np.require(values, requirements="A").reshape(shape)
        return self._decoded[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._shapes)

    def __len__(self) -> int:
        return len(self._shapes)
