"""What each row's customer spent, and so on, on each day. Each row has its own as one value."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from liftmart.arrays import Array

ENTRY = np.dtype([("measure", "<i2"), ("day", "<i2"), ("value", "<f4"), ("is_own", "?")])
LAST_DAY = 2**15 - 1


class Flows(NamedTuple):
    row: Array  # in order
    measure: Array
    day: Array  # from the window's as_of
    value: Array
    is_own: Array  # such as a joining fee

    def packed(self, n_rows: int) -> Array:
        """(rows,) bytes."""
        entries = np.empty(len(self.row), ENTRY)
        entries["measure"], entries["value"] = self.measure, self.value
        entries["is_own"] = self.is_own
        entries["day"] = np.minimum(self.day, LAST_DAY)
        ends = ENTRY.itemsize * np.searchsorted(self.row, np.arange(n_rows + 1)).astype(np.int64)
        buffers = [None, pa.py_buffer(ends), pa.py_buffer(entries.view(np.uint8))]
        values = pa.Array.from_buffers(pa.large_binary(), n_rows, buffers)
        return np.asarray(values.to_numpy(zero_copy_only=False))

    @classmethod
    def by_measure(cls, packed: Array) -> dict[int, Flows]:
        entries = np.frombuffer(b"".join(packed), ENTRY)
        sizes = np.fromiter(map(len, packed), int, len(packed)) // ENTRY.itemsize
        order = np.argsort(entries["measure"], kind="stable")
        columns = [np.repeat(np.arange(len(packed)), sizes), *(entries[n] for n in cls._fields[1:])]
        measures, starts = np.unique(entries["measure"][order], return_index=True)
        return {
            int(measure): cls(*(column[part] for column in columns))
            for measure, part in zip(measures, np.split(order, starts[1:]), strict=False)
        }


NO_FLOWS = Flows(np.zeros(0, int), *(np.zeros(0, ENTRY[name]) for name in Flows._fields[1:]))
