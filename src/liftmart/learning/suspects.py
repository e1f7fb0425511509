"""Columns and values that can be read in two ways, and how far apart the two answers are."""

import re
from typing import Literal

import numpy as np

from liftmart.arrays import Array, Stored
from liftmart.passes.study import SourceColumn, Study
from liftmart.text import in_words, loosely

Reason = Literal["undated_column", "part_of_outcome", "row_number"]

INDEX_NAME = re.compile(r"unnamed:?\d*|index(level\d+)?|level\d+|row(number|num|no|id|names?)|c0")
NINES = re.compile(r"-?(9{2,}[6-9]?|8{3,}|7{3,})(\.9+)?|-1|-?9|-32768|-?214748364[78]|65535")
TO_DATE = re.compile(".*(total|lifetime|ltv|clv|cum|todate).*")
EARLIER = re.compile(
    r"(^|_)(pre|prior|past|before|prev|previous|baseline|lag|last_(month|year))(_|\d|$)"
)
FEW_PRICES = 10
SPARSEST_SERIAL = 20
UNLIKELY_LOG_CHANCE = -14
COPIES_OUTCOME = 0.99
MIN_TIES = 10


class Suspect(Stored):
    column: SourceColumn
    reason: Reason


class Reading(Stored):
    """What adjusting for the suspects does to one outcome's estimate, in that outcome's units."""

    shift: float
    is_beyond_chance: bool
    suspects: list[Suspect]  # those that matter, the most first


def find_suspects(study: Study, x: Array, y: Array) -> dict[int, list[Suspect]]:
    """By outcome, from a sample of rows."""
    found: dict[int, list[Suspect]] = {outcome: [] for outcome in range(len(y))}
    for column in study.unsettled:
        values = x[column.first : column.first + column.width]
        is_serial = column.width == 1 and _is_row_number(column.name, values[0], study.n_rows)
        is_earlier = EARLIER.search(in_words(column.name))
        for outcome, suspects in found.items():
            if column.is_undated or is_serial:
                reason: Reason = "undated_column" if column.is_undated else "row_number"
                suspects.append(Suspect(column=column, reason=reason))
            elif not is_earlier and any(
                _is_part_of(column.name, feature, y[outcome]) for feature in values
            ):
                suspects.append(Suspect(column=column, reason="part_of_outcome"))
    return {outcome: suspects for outcome, suspects in found.items() if suspects}


def _is_row_number(name: str, values: Array, n_rows: int) -> bool:
    if not len(values) or (values != np.round(values)).any():
        return False
    return bool(INDEX_NAME.fullmatch(loosely(name))) or (
        np.ptp(values) < SPARSEST_SERIAL * n_rows and len(np.unique(values)) == len(values)
    )


def _is_part_of(name: str, feature: Array, y: Array) -> bool:
    if np.isnan(y).any():
        feature, y = feature[~np.isnan(y)], y[~np.isnan(y)]
    if len(y) < MIN_TIES:
        return False
    # No visit, no spend: the outcome never varies where the feature is missing or at one end.
    ends = (feature == end.reduce(feature) for end in (np.fmin, np.fmax))
    for values in (y[rows] for rows in (np.isnan(feature), *ends)):
        is_constant = len(values) >= MIN_TIES and np.ptp(values) == 0
        if is_constant and len(values) * np.log(np.mean(y == values[0])) < UNLIKELY_LOG_CHANCE:
            return True
    known = ~np.isnan(feature)
    part, whole = feature[known].astype(float), y[known].astype(np.float32).astype(float)
    if len(part) < MIN_TIES or np.ptp(part) == 0 or np.ptp(whole) == 0:
        return False
    # One channel's spend, or a total that includes the outcome: never past it, and often equal.
    ties = whole[(part == whole) & (whole != 0)]
    if len(np.unique(ties)) >= MIN_TIES and ((part <= whole).all() or (part >= whole).all()):
        return True
    # Without ties only its name tells a total to date from a large sum of the past.
    if TO_DATE.fullmatch(loosely(name)) and (part >= whole).all() and whole.max() > part.min():
        return True
    return bool(abs(np.corrcoef(part, whole)[0, 1]) > COPIES_OUTCOME)


def missing_code(values: Array, low: float, high: float) -> float | None:
    """A value such as -999 that lies at one end of an outcome, well apart from all the others."""
    for end in (low, high):
        others = values[np.isfinite(values) & (values != end)]
        if not NINES.fullmatch(f"{end:.12g}") or (distinct := len(np.unique(others))) < 2:
            continue
        is_apart = np.abs(others - end).min() > max(others.std(), 1)
        if distinct < FEW_PRICES:  # 99 is then as likely the dearest plan
            is_apart = abs(end) >= 5 * np.abs(others).max()
        is_alone_below_zero = end < 0 <= others.min() and max(others.max(), -end) > 1
        if is_alone_below_zero or (is_apart and (end < 0 or (values == end).sum() > 1)):
            return float(end)
    return None


def compare_readings(
    settled: Array, doubted: Array, owner: Array, took: Array, y: Array, suspects: list[Suspect]
) -> Reading:
    """Regresses y on the action and the settled columns, then on the doubted ones too.

    The two effects differ by a sum with one term for each doubted column (Gelbach's
    decomposition). `owner` gives each such column's place among the suspects.
    """

    def slopes(on: Array, of: Array) -> Array:
        gram = (on @ on.T).astype(float)
        gram += np.diag(1e-5 * np.diag(gram) + 1e-3)
        return np.linalg.solve(gram, (on @ of.T).astype(float)).T.astype(np.float32)

    rest = np.vstack([took, y, doubted], dtype=np.float32)
    rest -= slopes(settled, rest) @ settled
    plain, doubted = rest[:2].astype(float), rest[2:]
    adjusted = plain - slopes(doubted, rest[:2]) @ doubted
    effects, influences = [], []
    for action, outcome in (plain, adjusted):
        weight = action / max(action @ action, 1e-6)
        effects.append(weight @ outcome)
        influences.append(weight * (outcome - effects[-1] * action))
    remainder = (plain[1] - effects[1] * plain[0]).astype(np.float32)
    terms = slopes(doubted, remainder[None])[0] * (doubted @ plain[0])
    sizes = np.abs(np.bincount(owner, terms, len(suspects)))
    shift, noise = effects[1] - effects[0], np.linalg.norm(influences[1] - influences[0])
    # A column that explains most of the outcome makes a chance shift look like a sure result.
    narrows_greatly = np.linalg.norm(influences[0]) > np.sqrt(2) * np.linalg.norm(influences[1])
    return Reading(
        shift=float(shift),
        is_beyond_chance=bool(abs(shift) > 2.5 * noise or narrows_greatly),
        suspects=[
            suspects[i]
            for i in np.argsort(-sizes)
            if sizes[i] >= 0.2 * sizes.max() or not suspects[i].column.is_undated
        ],
    )
