"""Finds codes, such as a zip code, that go with both the action and the outcome.

No model can learn thousands of values from a few rows each. But rows that share a value then
have alike residuals, and comparing takers with controls of the same value removes the bias.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from liftmart.arrays import Array
from liftmart.inference.adjustment import Matching, Unmatched
from liftmart.inference.rows import Rows
from liftmart.learning.codes import OUTLIER_SPREADS, Likeness, act_together, is_declared, value_sums
from liftmart.passes.steps import GroupSums, Steps, gather, on
from liftmart.passes.study import CLUSTER, Code

# For all of a study's comparisons together, which bounds the driver's memory.
TESTED_VALUES = 1_000_000
MATCHED_VALUES = 10_000_000
MAX_TESTED, MAX_MATCHED = 20_000, 500_000
NEARLY_ALL = 0.98


@dataclass(frozen=True)
class CodeEvidence:
    matters: bool
    acts_together: bool  # rows that share a value nearly all took the action, or all did not


def examine(code: Code, room: int) -> Steps[CodeEvidence]:
    is_cluster = code.name == CLUSTER

    def by_arm(rows: Rows) -> Array:
        values = np.array([np.ones_like(rows.took), rows.residual, rows.residual**2])
        return np.asarray(values @ np.array([1 - rows.took, rows.took]).T)

    sizes, totals, squares = yield by_arm
    means = totals / sizes
    reach = OUTLIER_SPREADS * np.sqrt(max(*(squares / sizes - means**2), 0))

    def by_value(rows: Rows) -> GroupSums:
        left = np.clip(rows.residual - means[rows.took.astype(int)], -reach, reach)
        clusters = (
            rows.take(rows.block.group) if rows.block.is_clustered and not is_cluster else None
        )
        surprise = rows.took - rows.propensity
        return value_sums(room, rows.code(code.name), clusters, rows.took, left, surprise)

    seen = yield by_value
    (size, takers), alike = seen.sums[:2], Likeness.of(seen.sums, code.is_number)
    in_both = alike.of_r > 3.5 and (alike.of_s > 3 or alike.jointly > 2)
    matched = takers @ (takers < size) / max(takers.sum(), 1)
    matters = in_both or alike.jointly > (2.5 if is_declared(code) else 3.5)
    if code.is_hidden:  # no model adjusts for it, so only a large loss of takers needs a reason
        plain = Likeness.of(seen.sums, is_number=False)
        matters = matched > NEARLY_ALL or max(plain.of_s, plain.jointly) > 1.5
    if is_cluster:  # the errors allow for clusters, so matching must be worth the takers it costs
        matters = (in_both and matched > NEARLY_ALL) or (alike.jointly > 3.5 and matched > 0.5)
    return CodeEvidence(
        matters=bool(matters),
        acts_together=not is_cluster and act_together(size, takers),
    )


def examine_all(
    codes: list[Code], outcomes: list[int], n_comparisons: int
) -> Steps[dict[str, CodeEvidence]]:
    """A code matters to a comparison if it does for any of its outcomes."""
    n_tests = len(codes) * len(outcomes) * n_comparisons
    room = int(np.clip(TESTED_VALUES // max(n_tests, 1), 100, MAX_TESTED))
    found = yield from gather(
        {
            (code, outcome): on(partial(Rows.of_outcome, outcome=outcome), examine(code, room))
            for code in codes
            for outcome in outcomes
        }
    )
    return {
        code.name: CodeEvidence(
            any(found[code, outcome].matters for outcome in outcomes),
            any(found[code, outcome].acts_together for outcome in outcomes),
        )
        for code in codes
    }


def count_values(
    comparison: int, code: str, n_tests: int
) -> Steps[tuple[Matching, Unmatched] | None]:
    """A matching that changes nothing yet; None if the code has too many values to hold."""
    room = min(MAX_MATCHED, MATCHED_VALUES // n_tests)
    seen = yield lambda rows: GroupSums.of(
        room + 1, rows.kept.code(code), np.array([rows.kept.took, 1 - rows.kept.took])
    )
    size = len(seen.keys)
    if not 0 < size <= room:
        return None
    matching = Matching(code, seen.keys, seen.sums.sum(axis=0), np.ones(size), np.zeros(size))
    return matching, Unmatched(comparison=comparison, code=code, keys=seen.keys[seen.sums[1] == 0])
