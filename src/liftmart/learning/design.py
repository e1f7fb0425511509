"""The columns that linear models see: filled, standardised, with companions and indicators."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from liftmart.arrays import Array, Stored, StoredArray
from liftmart.passes.block import Block, uniform
from liftmart.passes.steps import Span, Steps
from liftmart.passes.study import Study

PROFILE_CELLS = 4_000_000
CHUNK_ROWS = 4096  # keeps a chunk's intermediate arrays in the processor's cache
HEAVY_TAIL_SKEW = 1.5
OUTCOME_CAP_FACTOR = 20


class Design(Stored):
    """Rows of the expanded matrix: a constant, features, signed logs, missing-value indicators."""

    plain: StoredArray  # positions of the features that vary
    logged: StoredArray
    flagged: StoredArray
    fill: StoredArray  # (features,) what stands for a missing value
    log_unit: StoredArray  # (logged,)
    centre: StoredArray  # (columns,), without the constant
    scale: StoredArray

    @property
    def width(self) -> int:
        return 1 + len(self.centre)

    @property
    def source(self) -> Array:
        """(columns,) the feature behind each column but the constant."""
        return np.concatenate([self.plain, self.logged, self.flagged])

    def names(self, features: list[str]) -> list[str]:
        return (
            [features[j] for j in self.plain]
            + [f"{features[j]} (log)" for j in self.logged]
            + [f"{features[j]} (missing)" for j in self.flagged]
        )

    def usable(self, n_visible: int, logs: bool) -> Array:
        """(width,) the columns open to a model that sees the first `n_visible` features."""
        allowed = self.source < n_visible
        if not logs:
            allowed[len(self.plain) : len(self.plain) + len(self.logged)] = False
        return np.concatenate([[True], allowed])

    def usable_for_odds(self, n_visible: int) -> Array:
        """Logs in place of heavy-tailed features, on which a line would give whales vast odds."""
        allowed = self.usable(n_visible, logs=True)
        allowed[1 + np.searchsorted(self.plain, self.logged)] = False
        return allowed

    def expand(self, x: Array) -> Array:
        """(width, rows) float32 from (features, rows)."""
        z = np.empty((self.width, x.shape[1]), np.float32)
        z[0] = 1
        plain, logged, flagged = np.split(z[1:], np.cumsum([len(self.plain), len(self.logged)]))
        plain[:] = x if len(self.plain) == len(x) else x[self.plain]
        flagged[:] = np.isnan(x[self.flagged])
        if np.isnan(plain.max(initial=0)):
            np.copyto(plain, self.fill[self.plain, None], where=np.isnan(plain))
        if len(logged):
            values = plain[np.searchsorted(self.plain, self.logged)]
            np.abs(values, out=logged)
            logged *= 1 / self.log_unit[:, None]
            logged += 1  # log1p takes five times as long as log
            np.log(logged, out=logged)
            if values.min(initial=0) < 0:
                np.copysign(logged, values, out=logged)
        z[1:] -= self.centre[:, None]
        z[1:] *= 1 / self.scale[:, None]
        return z

    def chunks(self, x: Array) -> Iterator[tuple[slice, Array]]:
        for start in range(0, x.shape[1], CHUNK_ROWS):
            rows = slice(start, start + CHUNK_ROWS)
            yield rows, self.expand(x[:, rows])

    def gram(self, block: Block) -> Array:
        total = np.zeros((self.width, self.width))
        for _, z in self.chunks(block.x):
            total += z @ z.T
        return total


class OutcomeScale(Stored):
    """Models work on outcomes near 0 and 1, so that float32 loses nothing that matters."""

    centre: StoredArray  # (outcomes,)
    scale: StoredArray
    low: StoredArray  # the range of the training targets, in these units
    high: StoredArray

    def target(self, y: Array) -> Array:
        """(outcomes, rows) what models learn from: one giant customer must not bend them."""
        units = np.nan_to_num((y - self.centre[:, None]) / self.scale[:, None])
        return np.asarray(np.clip(units, self.low[:, None], self.high[:, None]), np.float32)


class Profile(Stored):
    design: Design
    outcomes: OutcomeScale
    arm_sizes: StoredArray  # (comparisons, 2): controls, takers


def profile(study: Study) -> Steps[tuple[Profile, Array]]:
    """The profile, and the correlation matrix of the design's columns, in two passes."""
    rate = max(2000, PROFILE_CELLS / max(len(study.features), 1)) / max(study.n_rows, 1)
    outcome_rate = 200_000 / max(study.n_rows, 1)

    def describe(block: Block) -> dict[str, Any]:
        rank = uniform(block.key, 2)
        return {
            "x": Span.of(block.x),
            "y": Span.of(block.y),
            "missing": np.isnan(block.x).sum(axis=1),
            "arms": block.arm_sizes(),
            "sample": [(block.number, block.x[:, rank < rate], block.y[:, rank < outcome_rate])],
        }

    seen = yield describe
    _, xs, ys = zip(*sorted(seen["sample"], key=lambda piece: piece[0]), strict=True)
    rough = _rough_design(study, np.concatenate(xs, axis=1), seen["x"], seen["missing"])
    gram = yield rough.gram
    gram /= max(gram[0, 0], 1)
    mean = gram[0, 1:]
    covariance = gram[1:, 1:] - np.outer(mean, mean)
    spread = np.sqrt(np.maximum(np.diag(covariance), 1e-12))
    exact = {"centre": rough.centre + mean * rough.scale, "scale": rough.scale * spread}
    design = rough.model_copy(update={k: v.astype(np.float32) for k, v in exact.items()})
    outcomes = _outcome_scale(np.concatenate(ys, axis=1), seen["y"])
    result = Profile(design=design, outcomes=outcomes, arm_sizes=seen["arms"])
    return result, covariance / np.outer(spread, spread)


def _rough_design(study: Study, sample: Array, span: Span, missing: Array) -> Design:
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
    return Design(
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


def _outcome_scale(sample: Array, span: Span) -> OutcomeScale:
    rows = []
    for values, low, high in zip(sample, span.low, span.high, strict=True):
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
    return OutcomeScale(centre=centre, scale=scale, low=low, high=high)
