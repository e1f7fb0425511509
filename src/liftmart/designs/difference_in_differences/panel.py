"""A panel's units as the cells see them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from liftmart.arrays import Array, Stored
from liftmart.designs.difference_in_differences.cells import Grid, Side, Units
from liftmart.passes.block import ABSENT, Block
from liftmart.passes.study import SourceColumn, Study
from liftmart.spec.panel import ControlGroup, MissingPeriods
from liftmart.tables.layout import Panel


class Setup(Stored):
    panel: Panel
    control_group: ControlGroup
    missing_periods: MissingPeriods
    columns: list[SourceColumn]  # of the features
    unnamed: list[str]  # those that the spec did not ask for

    @classmethod
    def of(cls, study: Study) -> Setup:
        return cls.model_validate(study.design_keys)


class Cohorts(Stored):
    """The units by when they began. Neighbours form a wave, which has one model of who is in it."""

    starts: list[int]  # the last is the number of periods: never
    sizes: list[float]
    waves: list[int]

    def grid(self, with_curve: bool) -> Grid:
        since = np.arange(self.starts[-1]) - np.array(self.starts[:-1], int)[:, None]
        return Grid(since, since >= 0, (since != -1) & with_curve)

    @cached_property
    def shares(self) -> Array:
        """(cohorts, waves) each cohort's share of its wave."""
        sizes = np.eye(self.waves[-1] + 1)[self.waves] * np.array(self.sizes)[:, None]
        return np.asarray(sizes / np.maximum(sizes.sum(axis=0), 1e-300))


def history(block: Block, comparison: int, outcome: int, absent_is_zero: bool) -> Array:
    """(periods, units) NaN where there is no value to use."""
    values = np.where(block.arrays["known"][comparison], block.arrays["history"][outcome], np.nan)
    if absent_is_zero:
        values[~block.arrays["has_row"]] = 0
    return values


@dataclass(frozen=True)
class PanelUnits(Units):
    block: Block
    comparison: int
    outcome: int
    plan: Cohorts
    control_group: ControlGroup
    absent_is_zero: bool
    # Levels give the naive comparison, and presence shows whether the action costs rows.
    measure: Literal["change", "level", "presence"] = "change"
    first_step: int = -(2**15)  # the earliest period since the start that is compared
    odd_value: float | None = None  # to leave out
    by_size: bool = False  # also adjusts for how large a unit was at first
    among: Callable[[Block], Array] | None = None

    @cached_property
    def positions(self) -> Array:
        chosen = self.block.arm[self.comparison] != ABSENT
        return np.flatnonzero(chosen & self.among(self.block) if self.among else chosen)

    @cached_property
    def start(self) -> Array:
        return self.take(self.block.arrays["start"][self.comparison])

    @cached_property
    def values(self) -> Array:
        if self.measure == "presence":
            return self.take(self.block.arrays["has_row"]).astype(float)
        values = self.take(history(self.block, self.comparison, self.outcome, self.absent_is_zero))
        return (
            values if self.odd_value is None else np.where(values == self.odd_value, np.nan, values)
        )

    def _learned(self, name: str) -> Array | None:
        label = f"{self.comparison}/{name}"
        is_used = self.measure != "level" and label in self.block.arrays
        return self.take(self.block.arrays[label]) if is_used else None

    @cached_property
    def covariates(self) -> Array:
        learned = (self._learned(name) for name in (f"scores/{self.outcome}", "columns"))
        size = [self.first_size] if self.by_size else []
        return np.vstack(
            [np.ones(len(self.start)), *size, *(one for one in learned if one is not None)]
        )

    @cached_property
    def first_size(self) -> Array:
        """Where it can, it stops short of any baseline, whose noise is also in the change."""
        is_known = ~np.isnan(self.values) & (np.arange(len(self.values))[:, None] < self.start)
        is_early = is_known & (is_known.cumsum(axis=0) <= max(self.plan.starts[0] - 1, 1))
        total = np.where(is_early, self.values, 0).sum(axis=0)
        return np.asarray(total / np.maximum(is_early.sum(axis=0), 1))

    def _side(self, rows: Array, start: int, weight: Array) -> Side:
        first = max(start + self.first_step, 0)
        base, change = self.values[start - 1, rows], np.zeros((len(self.values), len(rows)))
        change[first:] = self.values[first:, rows]
        if self.measure == "presence":
            base = np.where(base > 0, base, np.nan)
        change -= base if self.measure != "level" else 0 * base
        is_known = ~np.isnan(change)
        is_known[:first] = False
        change[~is_known] = 0
        return Side(rows, is_known * weight * self.stands_for[rows], change)

    def cohorts(self) -> Iterator[tuple[Side, Side]]:
        plan, starts = self.plan, np.array(self.plan.starts)
        never, chances = starts[-1], self._learned("waves")
        if chances is None:
            sizes = np.bincount(plan.waves, plan.sizes)
            chances = np.broadcast_to(sizes[:, None], (len(sizes), len(self.start)))
        for shares, start in zip(plan.shares, plan.starts[:-1], strict=False):
            # A control must not have begun by the later of the two periods that are compared.
            after = np.maximum(np.arange(never), start)[:, None]
            after = after if self.control_group == "not_yet_treated" else 0 * after + never - 1
            rows = np.flatnonzero(self.start > after.min())
            own = chances[:, rows]
            odds = shares @ own / np.maximum((starts > after) @ plan.shares @ own, 1e-300)
            yield (
                self._side(np.flatnonzero(self.start == start), start, np.ones(1)),
                self._side(rows, start, np.where(self.start[rows] > after, odds, 0)),
            )
