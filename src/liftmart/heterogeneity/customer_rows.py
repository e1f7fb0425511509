"""Each customer's effect, as the rows that are stored."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from liftmart.arrays import Array
from liftmart.heterogeneity.customer_models import CustomerModel
from liftmart.inference.adjustment import Adjustment, Unmatched
from liftmart.inference.rows import Rows
from liftmart.learning.profile import OutcomeScale
from liftmart.passes.block import ABSENT, CONTROL, TAKER, Block
from liftmart.passes.study import WINDOW
from liftmart.tables.layout import Layout

NUMBERS = ("propensity", "effect", "std_error", "ci_low", "ci_high")
SCHEMA = pa.schema(
    dict.fromkeys(("action", "outcome", "customer_id"), pa.string())
    | dict.fromkeys(("took_action", "in_overlap"), pa.bool_())
    | dict.fromkeys(NUMBERS, pa.float64())
    | {"n_takings": pa.int32()}
)


@dataclass(frozen=True)
class Selection:
    """Some of these rows and columns, and columns of constants."""

    schema: pa.Schema
    keeps: Callable[[pa.RecordBatch], pa.Array] | None = None
    constants: Mapping[str, Any] = field(default_factory=dict)

    def of(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        rows = batch.filter(self.keeps(batch)) if self.keeps else batch
        columns = [
            rows[column.name]
            if column.name in rows.schema.names
            else pa.repeat(pa.scalar(self.constants.get(column.name), column.type), len(rows))
            for column in self.schema
        ]
        return pa.record_batch(columns, self.schema)


def has_effect(batch: pa.RecordBatch) -> pa.Array:
    return batch["effect"].is_valid()


EVERY_ROW = Selection(SCHEMA)
SCORES = Selection(
    pa.schema(one for one in SCHEMA if one.name not in ("took_action", "n_takings")), has_effect
)


@dataclass(frozen=True)
class CustomerRows:
    """Effects for the takers kept, or for everyone; and who was trimmed, with no effect."""

    layout: Layout
    scale: OutcomeScale
    comparisons: list[int]
    models: Sequence[CustomerModel]
    unmatched: Sequence[Unmatched]
    everyone: bool
    predict: Callable[[Block], dict[str, Array]] | None  # given if there are bystanders to score

    def __call__(self, block: Block) -> Iterator[pa.RecordBatch]:
        study = self.layout.study

        def trimmed(comparison: int, outcome: int = 0) -> Rows:
            unmatched = tuple(u for u in self.unmatched if u.comparison == comparison)
            rows = Rows(block, study, self.scale, comparison, outcome)
            return rows.adjusted(Adjustment(unmatched=unmatched))

        for comparison in self.comparisons:
            if not (rows := trimmed(comparison)).in_overlap.all():
                yield _effect_rows(rows.where(~rows.in_overlap), study.label_of(comparison), None)
        for model in self.models:
            rows, name = (
                trimmed(model.comparison, model.outcome),
                study.outcomes[model.outcome].name,
            )
            yield _effect_rows(rows if self.everyone else rows.kept_takers, name, model)
        if self.predict:
            yield from self._bystanders(block, self.predict)

    def _bystanders(
        self, block: Block, predict: Callable[[Block], dict[str, Array]]
    ) -> Iterator[pa.RecordBatch]:
        """Those who were neither takers nor controls: in another arm, or with a missing value."""
        study, treatments = self.layout.study, np.array(self.layout.arms)
        arm = np.where(block.arm == ABSENT, CONTROL, ABSENT).astype(np.int8)
        others = block.with_arrays({"arm": arm})
        others = others.with_arrays(predict(others))
        for model in self.models:
            rows = Rows(others, study, self.scale, model.comparison, model.outcome)
            column, code = self.layout.arms[model.comparison]
            rivals = (treatments[:, 0] == column) & (treatments[:, 1] != code)
            in_another_arm = rows.take((block.arm[rivals] == TAKER).any(axis=0))
            took = pa.array(np.zeros(len(in_another_arm), bool), mask=~in_another_arm)
            batch = _effect_rows(rows, study.outcomes[model.outcome].name, model)
            yield batch.set_column(batch.schema.get_field_index("took_action"), "took_action", took)


def _effect_rows(rows: Rows, outcome: str | None, model: CustomerModel | None) -> pa.RecordBatch:
    size = len(rows.positions)
    numbers = [pa.nulls(size, pa.float64())] * 4
    if model:
        effect, error = model.effects(rows)
        reach = model.critical_value * error
        numbers = [effect, error, effect - reach, effect + reach]
    batch = pa.record_batch(
        {
            "action": pa.repeat(rows.study.comparisons[rows.comparison].action, size),
            "outcome": pa.repeat(pa.scalar(outcome, pa.string()), size),
            "customer_id": pa.array(rows.take(rows.block.arrays["id"]), pa.string()),
            "took_action": rows.took > 0,
            "in_overlap": rows.in_overlap,
            "propensity": rows.chance,
        }
        | dict(zip(("effect", "std_error", "ci_low", "ci_high"), numbers, strict=True))
        | {"n_takings": rows.took.astype(np.int32)}
    )
    return _once_each(batch, rows) if rows.study.is_pooled and size else batch


def _once_each(batch: pa.RecordBatch, rows: Rows) -> pa.RecordBatch:
    """A taker gets the mean over their takings, and anyone else the row of their last window."""
    who = batch["customer_id"].dictionary_encode().indices.to_numpy()
    counts = (rows.took > 0) & rows.in_overlap
    order = np.lexsort((rows.code(WINDOW), rows.took, counts, who))
    chosen = order[np.append(np.diff(who[order]) > 0, True)]
    counts[chosen] = True
    sizes, once = np.bincount(who, counts), batch.take(chosen)
    means = {
        name: np.bincount(who, counts * batch[name].to_numpy()) / sizes
        for name in NUMBERS
        if not batch[name].null_count
    }
    means["n_takings"] = (sizes * rows.took[chosen]).astype(np.int32)
    return pa.record_batch({name: means.get(name, once[name]) for name in SCHEMA.names}, SCHEMA)
