"""Arrow's columns as NumPy arrays, those of text and of lists too."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from liftmart.arrays import Array
from liftmart.tables.layout import MISSING, OTHER


def numbers(values: pa.Array) -> Array:
    return np.asarray(values.to_numpy(zero_copy_only=False))


def level_of(values: pa.Array, levels: list[str]) -> Array:
    """Each value's position among the levels; OTHER's, or -1, if it has none."""
    found = pc.index_in(values.fill_null(MISSING), pa.array(levels, values.type))
    return numbers(found.fill_null(len(levels) - 1 if levels[-1:] == [OTHER] else -1))


def flatten(lists: pa.Array) -> tuple[Array, pa.Array]:
    """Each item's row, and the items."""
    return numbers(pc.list_parent_indices(lists)), pc.list_flatten(lists)
