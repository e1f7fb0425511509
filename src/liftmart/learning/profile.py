"""The first look at a study: its scales, its codes and its suspect columns."""

from typing import Any

import numpy as np
from pydantic import AliasChoices, Field

from liftmart.arrays import Array, Stored, StoredArray
from liftmart.learning.codes import find_codes
from liftmart.learning.copies import copied_share, copy_numbers
from liftmart.learning.expansion import Expansion
from liftmart.learning.suspects import Suspect, find_suspects, missing_code
from liftmart.passes.block import Block, code_label, uniform
from liftmart.passes.steps import Span, Steps
from liftmart.passes.study import Code, Study

PROFILE_CELLS = 4_000_000
HEAVY_TAIL_SKEW = 1.5
OUTCOME_CAP_FACTOR = 20


class OutcomeScale(Stored):
    """Models work on outcomes near 0 and 1, so that float32 loses nothing that matters."""

    centre: StoredArray  # (outcomes,)
    scale: StoredArray
    low: StoredArray  # the range of the training targets, in these units
    high: StoredArray
    rates: list[int] = []  # the outcomes that are always 0 or 1, which stay as they are

    def target(self, y: Array) -> Array:
        """(outcomes, rows) what models learn from: one giant customer must not bend them."""
        units = np.nan_to_num((y - self.centre[:, None]) / self.scale[:, None])
        return np.asarray(np.clip(units, self.low[:, None], self.high[:, None]), np.float32)


class Profile(Stored):
    # Runs from before 0.5.0 stored it under the second name.
    expansion: Expansion = Field(validation_alias=AliasChoices("expansion", "design"))
    outcomes: OutcomeScale
    arm_sizes: StoredArray  # (comparisons, 2): controls, takers
    codes: list[Code] = []
    suspects: dict[int, list[Suspect]] = {}  # by outcome
    missing_codes: dict[int, float] = {}
    copied_share: float = 0.0  # of the distinct rows
    ranges: StoredArray | None = None  # (2, features) the least and the greatest value


def measure_profile(study: Study) -> Steps[tuple[Profile, Array]]:
    """The profile, and the correlation matrix of the expansion's columns, in two passes."""
    rate = max(2000, PROFILE_CELLS / max(len(study.features), 1)) / max(study.n_rows, 1)
    outcome_rate = 200_000 / max(study.n_rows, 1)

    def describe(block: Block) -> dict[str, Any]:
        rank = uniform(block.key, 2)
        keys = np.array(
            [block.key, block.group, *(block.arrays[code_label(c.name)] for c in study.codes)]
        )
        ids = block.arrays["id"][rank < rate] if study.may_hold_copies else np.zeros(0)
        return {
            "copies": [(block.number, copy_numbers(ids)[None])],
            "x": Span.of(block.x),
            "y": Span.of(block.y),
            "missing": np.isnan(block.x).sum(axis=1),
            "arms": block.arm_sizes(),
            "amounts": ((block.y != 0) & (block.y != 1) & ~np.isnan(block.y)).sum(axis=1),
            "sample": [(block.number, *(a[:, rank < rate] for a in (block.x, block.y, keys)))],
            "outcomes": [(block.number, block.y[:, rank < outcome_rate])],
        }

    seen = yield describe
    (x, y, keys), (more_y,) = _in_order(seen["sample"]), _in_order(seen["outcomes"])
    rough = _rough_expansion(study, x, seen["x"], seen["missing"])
    gram = yield rough.gram
    gram /= max(gram[0, 0], 1)
    mean = gram[0, 1:]
    covariance = gram[1:, 1:] - np.outer(mean, mean)
    spread = np.sqrt(np.maximum(np.diag(covariance), 1e-12))
    exact = {"centre": rough.centre + mean * rough.scale, "scale": rough.scale * spread}
    codes = find_codes(study, x, y, keys)
    hidden = [j for c in codes if c.is_hidden for j in range(c.first, c.first + c.width)]
    update: dict[str, Any] = {k: v.astype(np.float32) for k, v in exact.items()}
    expansion = rough.model_copy(update=update | {"hidden": hidden})
    odd = {
        k: missing_code(more_y[k], seen["y"].low[k], seen["y"].high[k])
        for k, outcome in enumerate(study.outcomes)
        if outcome.may_hold_codes
    }
    copied, (copy,) = 0.0, _in_order(seen["copies"])[0]
    if (copy > 1).any():
        smaller_arm = seen["arms"].min(axis=1).max() / study.n_rows
        copied = copied_share(np.concatenate([x, y]), copy, min(rate, 1), smaller_arm)
    result = Profile(
        copied_share=copied,
        ranges=np.array([seen["x"].low, seen["x"].high]),
        expansion=expansion,
        outcomes=_outcome_scale(more_y, seen["y"], seen["amounts"] == 0),
        arm_sizes=seen["arms"],
        codes=codes,
        suspects=find_suspects(study, x, y),
        missing_codes={k: value for k, value in odd.items() if value is not None},
    )
    return result, covariance / np.outer(spread, spread)


def _in_order(pieces: list[tuple[Any, ...]]) -> list[Array]:
    """The arrays of numbered pieces, end to end."""
    _, *arrays = zip(*sorted(pieces, key=lambda piece: piece[0]), strict=True)
    return [np.concatenate(parts, axis=1) for parts in arrays]


def _rough_expansion(study: Study, sample: Array, span: Span, missing: Array) -> Expansion:
    plain = np.flatnonzero(span.high > span.low)
    fill = np.zeros(len(sample), np.float32)
    wants_logs = any(study.keys.learner(kind).algorithm == "auto" for kind in (False, True))
    log_units = {}
    for j in plain:
        values = sample[j][~np.isnan(sample[j])].astype(float)
        fill[j] = np.median(values) if len(values) else span.low[j]
        if wants_logs and _is_heavy_tailed(values):
            log_units[j] = np.quantile(np.abs(values[values != 0]), 0.1)
    logged = np.array(list(log_units), int)
    flagged = np.flatnonzero((missing > 0) & (missing < study.n_rows))
    others = len(logged) + len(flagged)
    # Scaling by the range can't overflow; the Gram pass then gives the exact mean and spread.
    reach = span.high[plain] / 2 - span.low[plain] / 2
    return Expansion(
        plain=plain,
        logged=logged,
        flagged=flagged,
        fill=fill,
        log_unit=np.array(list(log_units.values()), np.float32),
        centre=np.concatenate([fill[plain], np.zeros(others)]).astype(np.float32),
        scale=np.concatenate([reach, np.ones(others)]).astype(np.float32),
    )


def _is_heavy_tailed(values: Array) -> bool:
    if len(values) < 20 or np.all((values == values.min()) | (values == values.max())):
        return False
    deviation = (values - values.mean()) / values.std()
    squares = deviation * deviation
    return bool(
        abs(squares @ deviation) / len(values) > HEAVY_TAIL_SKEW or (squares**2).mean() > 12
    )


def _outcome_scale(sample: Array, span: Span, is_rate: Array) -> OutcomeScale:
    rows, is_rate = [], is_rate & (span.high > span.low)
    for values, low, high, is_one in zip(sample, span.low, span.high, is_rate, strict=True):
        if is_one:
            rows.append((0.0, 1.0, 0.0, 1.0))
            continue
        if not high > low:
            rows.append((low if np.isfinite(low) else 0.0, 1.0, 0.0, 0.0))
            continue
        known = values[~np.isnan(values)]
        centre = np.median(known) if len(known) else low
        deviations = np.abs(known[known != centre] - centre)
        if not len(deviations):
            deviations = np.array([high - low])
        scale = np.quantile(deviations, 0.99, method="lower")
        bounds = np.clip(
            [low - centre, high - centre] / scale, -OUTCOME_CAP_FACTOR, OUTCOME_CAP_FACTOR
        )
        rows.append((centre, scale, *bounds))
    centre, scale, low, high = np.array(rows, float).T
    rates = np.flatnonzero(is_rate).tolist()
    return OutcomeScale(centre=centre, scale=scale, low=low, high=high, rates=rates)
