"""Tells rows that were loaded twice from customers who happen to be alike."""

import numpy as np

from liftmart.arrays import Array

MIN_SHARE = 0.1
MIN_COPIES = 20
CLEAR_MARGIN = 5


def copy_numbers(generated_ids: Array) -> Array:
    """1 for the first of some identical rows, 2 for the second."""
    return np.array([int(one.rpartition("-")[2]) for one in generated_ids], int)


def copied_share(columns: Array, copy: Array, drawn: float, smaller_arm: float) -> float:
    """The share of distinct rows that have a copy, or 0 if chance could explain them.

    Chance also makes rows that agree in one column and differ in their arm. A column with far
    fewer such near misses than there are copies shows that they were copied. The arrays are of
    the share `drawn` of the rows.
    """
    is_first, copies = copy == 1, (copy == 2).sum()
    if copies < max(MIN_COPIES, MIN_SHARE * is_first.sum()):
        return 0.0
    near_misses = min(len(row) - len(np.unique(row)) for row in columns[:, is_first]) / drawn
    is_clear = CLEAR_MARGIN * (near_misses + 1 / drawn) < copies * smaller_arm
    return float(min(copies / is_first.sum(), 1)) if is_clear else 0.0
