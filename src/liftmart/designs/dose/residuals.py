"""A dose's customers with what was expected of them, from their features and their codes."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from liftmart.arrays import Array
from liftmart.designs.dose.models import DoseFits, dose_of
from liftmart.inference.rows import Rows
from liftmart.learning import anchors
from liftmart.learning.bends import hinges
from liftmart.learning.codes import Likeness, is_declared, value_sums
from liftmart.passes.steps import GroupSums, Steps, gather
from liftmart.passes.study import CLUSTER, Code

TESTED_VALUES, MAX_VALUES = 20_000, 500_000
ROUNDS = 4
FIXED_WITHIN = 0.02  # of the dose's variance


@dataclass(frozen=True)
class Levels:
    """What each value of a code adds to the dose and to the outcome."""

    code: str
    keys: Array
    added: Array  # (2, values)


@dataclass(frozen=True)
class Dosed:
    """The dose and the outcome are in their own units, less their medians."""

    rows: Rows
    fit: DoseFits
    levels: tuple[Levels, ...] = ()

    @cached_property
    def seen(self) -> Array:
        """(2, rows): the dose, then the outcome."""
        rows, places = self.rows, [dose_of(self.rows.study, self.fit.comparison), self.rows.outcome]
        return np.asarray(rows.take(rows.block.y[places]) - rows.scale.centre[places, None])

    @cached_property
    def expected(self) -> Array:
        rows, dose = self.rows, dose_of(self.rows.study, self.fit.comparison)
        of_dose, scale = replace(rows, outcome=dose).predicted("taker_outcome"), rows.scale.scale
        slope = self.fit.slopes.get(rows.outcome, 0) * scale[rows.outcome] / scale[dose]
        expected = np.array([of_dose, rows.predicted("taker_outcome") + slope * of_dose])
        for one in self.levels:
            expected += one.added[:, np.searchsorted(one.keys[:-1], rows.code(one.code))]
        return expected

    @cached_property
    def controls(self) -> list[Array]:
        """The products and curves that the models may have missed."""

        def column(pair: anchors.Anchor) -> Array:
            return self.rows.take(self.rows.block.arrays[anchors.label(pair)])

        bends = self.fit.bends.get(self.rows.outcome, {})
        curves = (row for j, knots in bends.items() for row in hinges(column((0, j)), knots))
        return [*map(column, self.fit.products.get(self.rows.outcome, [])), *curves]


@dataclass(frozen=True)
class Absorbed:
    levels: tuple[Levels, ...]
    sets_the_dose: list[str]  # rows that share a value have the same dose
    too_large: list[str]

    @property
    def n_levels(self) -> int:
        return sum(len(one.keys) for one in self.levels)


def _examine(code: Code) -> Steps[tuple[bool, bool]]:
    """Whether it goes with both residuals, and whether it all but sets the dose."""

    def by_value(dosed: Dosed) -> tuple[GroupSums, GroupSums]:
        rows, (surprise, left), dose = dosed.rows, dosed.seen - dosed.expected, dosed.seen[0]
        keys, is_own = rows.code(code.name), code.name == CLUSTER or not rows.block.is_clustered
        clusters = None if is_own else rows.take(rows.block.group)
        plain = GroupSums.of(TESTED_VALUES, keys, np.array([rows.took, dose, dose**2]))
        return value_sums(TESTED_VALUES, keys, clusters, rows.took, left, surprise), plain

    residuals, doses = yield by_value
    size, total, squares = doses.sums
    whole = (squares.sum() - total.sum() ** 2 / size.sum()) / size.sum()
    within = (squares - total**2 / size).sum() / max((size - 1).sum(), 1)
    sets_dose = within < FIXED_WITHIN * whole and (size - 1).sum() > size.sum() / 2
    alike = Likeness.of(residuals.sums, code.is_number and not code.is_hidden)
    limit = 2.5 if is_declared(code) and code.name != CLUSTER else 3.5
    return code.is_hidden or alike.jointly > limit, bool(sets_dose)


def absorb_codes(codes: list[Code], n_results: int) -> Steps[Absorbed]:
    """Compares customers within each value of a code that matters, such as a store."""
    found = yield from gather({code: _examine(code) for code in codes})
    wanted = [
        code.name for code, (matters, sets_dose) in found.items() if matters and not sets_dose
    ]
    room, too_large = max(TESTED_VALUES, MAX_VALUES // n_results), []
    levels: dict[str, Levels] = {}

    def sums(name: str, so_far: tuple[Levels, ...], plain: Dosed) -> GroupSums:
        dosed = replace(plain, levels=so_far)
        values = np.vstack([dosed.rows.took, dosed.seen - dosed.expected])
        return GroupSums.of(room + 1, dosed.rows.code(name), dosed.rows.weighted(values))

    for name in wanted * (ROUNDS if len(wanted) > 1 else 1):
        seen = yield partial(sums, name, tuple(levels.values()))
        if len(seen.keys) > room:
            too_large.append(name)
            continue
        earlier = levels[name].added if name in levels else 0
        levels[name] = Levels(name, seen.keys, earlier + seen.sums[1:] / seen.sums[0])
    fixed = [c.name for c, (_, sets) in found.items() if sets and (is_declared(c) or c.is_hidden)]
    return Absorbed(tuple(levels.values()), fixed, sorted(set(too_large)))
