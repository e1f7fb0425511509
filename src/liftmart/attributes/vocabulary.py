"""Customers' tokens as sparse matrices, and the choice of which tokens a model may use."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from liftmart.arrays import Array

NOTHING = 0  # the token of a customer who has no other in a family


def lacks(lists: pa.Array) -> Array:
    return np.asarray(pc.list_value_length(lists).fill_null(0).to_numpy() == 0)


def marked(lists: pa.Array) -> pa.Array:
    """With NOTHING in each empty list, so that a model can learn what having none means."""
    empty = lacks(lists)
    return pc.if_else(empty, pa.scalar([NOTHING], lists.type), lists) if empty.any() else lists


def presence(lists: pa.Array, vocabulary: Array) -> sparse.csr_array:
    """(customers, tokens) ones. The vocabulary is sorted, and other tokens are left out."""
    found = pc.index_in(pc.list_flatten(lists), pa.array(vocabulary, pa.int64()))
    column = found.fill_null(-1).to_numpy()
    known = column >= 0
    row = pc.list_parent_indices(lists).to_numpy()[known]
    starts = np.searchsorted(row, np.arange(len(lists) + 1)).astype(np.int32)
    ones = np.ones(len(row), np.float32)
    return sparse.csr_array((ones, column[known], starts), shape=(len(lists), len(vocabulary)))


@dataclass(frozen=True)
class Limits:
    min_customers: int
    vocabulary: int  # in each family
    selected: int  # in all


@dataclass(frozen=True)
class Examples:
    """Labelled customers. The columns are each family's tokens in turn."""

    x: sparse.csr_array
    y: Array  # positions among the values
    n_values: int
    family: Array  # (columns,)
    token: Array

    @classmethod
    def of(cls, families: list[pa.Array], y: Array, n_values: int) -> Examples:
        families = list(map(marked, families))
        seen = [np.sort(pc.unique(pc.list_flatten(lists)).to_numpy()) for lists in families]
        x = sparse.hstack(list(map(presence, families, seen, strict=True)), format="csr")
        family = np.repeat(np.arange(len(seen)), list(map(len, seen)))
        return cls(x, y, n_values, family, np.concatenate(seen))

    def rows(self, chosen: Array) -> Examples:
        return Examples(self.x[chosen], self.y[chosen], self.n_values, self.family, self.token)

    def ranked_columns(self, limits: Limits, families: list[int]) -> Array:
        """The tokens within the limits, by falling chi-squared. It sees only these rows."""
        counts = self.x.T @ np.eye(self.n_values)[self.y]
        customers = counts.sum(axis=1)
        allowed = []
        for family in families:
            common = np.flatnonzero((self.family == family) & (customers >= limits.min_customers))
            allowed.append(
                common[np.argsort(-customers[common], kind="stable")][: limits.vocabulary]
            )
        columns = np.concatenate([np.zeros(0, int), *allowed])
        shares = np.bincount(self.y, minlength=self.n_values) / len(self.y)
        expected = np.maximum(customers[columns, None] * shares, 1e-12)
        having = ((counts[columns] - expected) ** 2 / expected).sum(axis=1)
        # Those without the token are the other row of the table.
        statistic = having / np.maximum(1 - customers[columns] / len(self.y), 1e-12)
        return np.asarray(columns[np.argsort(-statistic, kind="stable")][: limits.selected])
