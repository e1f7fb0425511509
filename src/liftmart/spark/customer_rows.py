"""Each customer's effect, as the rows that are stored. Runs in tasks."""

from collections import ChainMap
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from liftmart.effects.adjustment import Adjustment, Unmatched
from liftmart.effects.customer_models import CustomerModel
from liftmart.effects.rows import Rows
from liftmart.learning.design import OutcomeScale
from liftmart.learning.models import Fits
from liftmart.learning.predictions import predict
from liftmart.packing.layout import Layout
from liftmart.passes.block import ABSENT, CONTROL, TAKER, Block
from liftmart.passes.study import Study


def member_effects(
    study: Study,
    scale: OutcomeScale,
    comparisons: list[int],
    models: list[CustomerModel],
    unmatched: Sequence[Unmatched],
    everyone: bool,
    blocks: Iterator[Block],
) -> Iterator[pa.RecordBatch]:
    trimming = {
        comparison: Adjustment(unmatched=tuple(u for u in unmatched if u.comparison == comparison))
        for comparison in comparisons
    }
    for block in blocks:
        for comparison in comparisons:
            rows = Rows(block, study, scale, comparison).adjusted(trimming[comparison])
            if not rows.in_overlap.all():
                yield _effect_rows(rows.where(~rows.in_overlap), study.label_of(comparison), None)
        for model in models:
            rows = Rows(block, study, scale, model.comparison, model.outcome)
            rows = rows.adjusted(trimming[model.comparison])
            yield _effect_rows(
                rows if everyone else rows.kept_takers, study.outcomes[model.outcome].name, model
            )


def bystander_effects(
    layout: Layout, fits: Fits, models: list[CustomerModel], blocks: Iterator[Block]
) -> Iterator[pa.RecordBatch]:
    """For those who were neither takers nor controls: in another arm, or with a missing value."""
    study, treatments = layout.study, np.array(layout.arms)
    for block in blocks:
        arm = np.where(block.arm == ABSENT, CONTROL, ABSENT).astype(np.int8)
        layers: list[Any] = [{"arm": arm}, block.arrays]
        predicted = predict(Block(block.number, ChainMap(*layers)), study, fits)
        others = Block(block.number, ChainMap(predicted, *layers))
        for model in models:
            rows = Rows(
                others, study, fits.shared.profile.outcomes, model.comparison, model.outcome
            )
            column, code = layout.arms[model.comparison]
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
    return pa.record_batch(
        {
            "action": pa.repeat(rows.study.comparisons[rows.comparison].action, size),
            "outcome": pa.repeat(pa.scalar(outcome, pa.string()), size),
            "customer_id": pa.array(rows.take(rows.block.arrays["id"]), pa.string()),
            "took_action": rows.took > 0,
            "in_overlap": rows.in_overlap,
            "propensity": rows.propensity,
        }
        | dict(zip(("effect", "std_error", "ci_low", "ci_high"), numbers, strict=True))
    )
