"""The pipeline on bare NumPy arrays: for simulations and tests."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from liftmart.arrays import Array
from liftmart.designs.design import Summary
from liftmart.engines.local.blocks import LocalBlocks
from liftmart.engines.local.engine import LocalEngine
from liftmart.findings import Row
from liftmart.inference.rows import Rows
from liftmart.learning.models import Fits
from liftmart.passes.block import Block, mix
from liftmart.passes.study import Comparison, Outcome, SourceColumn, Study
from liftmart.pipeline import Pipeline
from liftmart.spec.model_keys import ModelKeys
from liftmart.tables.layout import Layout


@dataclass(frozen=True)
class ArrayAnalysis:
    study: Study
    fits: Fits
    blocks: LocalBlocks
    summary: Summary

    def table(self, kind: str) -> list[Row]:
        return [finding.values for finding in self.summary.findings if finding.kind == kind]

    def method(self, name: str) -> Row:
        return next(row for row in self.table("estimates") if row["method"] == name)

    @property
    def headline(self) -> Row:
        return self.method("doubly_robust")

    def rows(self, block: int = 0) -> Rows:
        return Rows(self.blocks.blocks[block], self.study, self.fits.shared.profile.outcomes, 0)


def array_blocks(
    x: Array,
    took: Array,
    y: Array,
    cluster: Array | None,
    n_blocks: int,
    more: dict[str, Array] | None = None,
) -> LocalBlocks:
    """Blocks of one action and outcome. Their `row` array is each customer's place in the input."""
    row = np.arange(len(y))
    key = mix(row.astype(np.uint64), 0)
    group = key if cluster is None else mix(cluster.astype(np.uint64), 0)
    arrays = {
        "row": row,
        "key": key,
        "group": group,
        "x": x.T.astype(np.float32),
        "y": y[None].astype(float),
        "arm": took[None].astype(np.int8),
        **(more or {}),
    }
    order = np.lexsort((key, group))
    parts = [order[group[order] % n_blocks == number] for number in range(n_blocks)]
    return LocalBlocks(
        [
            Block(i, {name: np.take(a, part, axis=-1) for name, a in arrays.items()})
            for i, part in enumerate(parts)
        ],
        cores=1,
    )


def analyse_arrays(
    x: Array,
    took: Array,
    y: Array,
    keys: dict[str, Any] | None = None,
    cluster: Array | None = None,
    n_blocks: int = 1,
) -> ArrayAnalysis:
    """`x` is (rows, features); `keys` are a spec's model keys."""
    study = Study(
        keys=ModelKeys.model_validate(keys or {}),
        n_rows=len(y),
        features=[f"x{j}" for j in range(x.shape[1])],
        outcomes=[Outcome(name="y", may_hold_codes=True)],
        comparisons=[Comparison(action="action", outcomes=[0])],
        n_numbers=x.shape[1],
        unsettled=[SourceColumn(f"x{j}", j, 1) for j in range(x.shape[1])],
    )
    return analyse_blocks(study, array_blocks(x, took, y, cluster, n_blocks))


def analyse_blocks(study: Study, packed: LocalBlocks) -> ArrayAnalysis:
    layout = Layout(study=study, id_column=None, numbers=[], texts=[], arms=[])
    analysis = Pipeline(layout, packed, LocalEngine()).analyse()
    return ArrayAnalysis(study, analysis.fits, analysis.predicted, analysis.summary)
