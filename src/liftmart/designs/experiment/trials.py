"""A trial is the arms of one treatment column, on the rows that have some outcomes."""

from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import numpy as np

from liftmart.arrays import Array, Stored
from liftmart.errors import SpecError, nearest
from liftmart.inference.members import Members
from liftmart.learning.profile import Profile
from liftmart.passes.block import CONTROL, TAKER, Block
from liftmart.passes.study import SourceColumn, Study
from liftmart.spec.experiment import ExperimentSpec
from liftmart.tables.layout import Layout, Treatment
from liftmart.tables.values import TRUTH, is_yes_or_no, plain_value

PROBABILITY = "probability_column"
WORDS_FOR_TWO_ARMS = {"control": 0, "treatment": 1, "treated": 1}


class Trial(Stored):
    column: str
    comparisons: list[int]  # of each arm but the control, which is arm 0
    arms: list[str]
    shares: list[float] | None  # that were planned


class Setup(Stored):
    trials: list[Trial]
    columns: list[SourceColumn]  # of the features

    @classmethod
    def of(cls, study: Study) -> Setup:
        return cls.model_validate(study.design_keys)

    def hidden_from(self, profile: Profile) -> list[str]:
        return [column.name for column in self.columns if column.first in profile.expansion.hidden]


def plan_trials(layout: Layout, spec: ExperimentSpec) -> list[Trial]:
    def trial_of(comparison: int) -> tuple[int, list[int]]:
        return layout.arms[comparison][0], layout.study.comparisons[comparison].outcomes

    trials = []
    for (source, _), members in groupby(sorted(range(len(layout.arms)), key=trial_of), trial_of):
        treatment, comparisons = layout.treatments[source], list(members)
        spelled = {code: value for value, code in reversed((treatment.codes or {}).items())}
        arms = [spelled.get(code, str(code)) for code in range(len(comparisons) + 1)]
        shares = spec.assignment_shares and _shares(spec.assignment_shares, treatment, arms)
        trials.append(
            Trial(
                column=treatment.column, comparisons=comparisons, arms=arms, shares=shares or None
            )
        )
    return trials


def _shares(given: dict[str, float], treatment: Treatment, arms: list[str]) -> list[float]:
    """In the order of the arms, adding up to 1."""
    codes = {plain_value(arm): code for code, arm in enumerate(arms)}
    if is_yes_or_no(arms) and len(arms) == 2:
        control = TRUTH[plain_value(arms[0])]
        codes = {word: truth ^ control for word, truth in TRUTH.items()}
    codes = (WORDS_FOR_TWO_ARMS if len(arms) == 2 else {}) | codes
    shares = np.zeros(len(arms))
    for value, share in given.items():
        if plain_value(value) not in codes:
            raise SpecError(
                f"assignment_shares: no row has {value!r} in {treatment.column!r}."
                + nearest(value, arms)
            )
        shares[codes[plain_value(value)]] += share
    for arm in np.flatnonzero(shares == 0):
        raise SpecError(f"assignment_shares: give {arms[arm]!r} a share too. Every arm needs one.")
    return list(shares / shares.sum())


@dataclass(frozen=True)
class Participants(Members):
    """A trial's customers in one block."""

    block: Block
    trial: Trial
    is_own_chance: bool = False  # the probability is that of the row's own arm, not of treatment

    @cached_property
    def _arm_by_row(self) -> Array:
        arms = self.block.arm[self.trial.comparisons]
        return np.asarray(np.arange(2, len(arms) + 2) @ (arms == TAKER) + (arms[0] == CONTROL) - 1)

    @cached_property
    def positions(self) -> Array:
        return np.flatnonzero(self._arm_by_row >= 0)

    @cached_property
    def arm(self) -> Array:
        return self.take(self._arm_by_row)

    def within(self, arm: int) -> Array:
        return np.asarray(self.arm == arm, float)

    @cached_property
    def weight(self) -> Array:
        return self.weighted(self.inverse_chance)

    @cached_property
    def inverse_chance(self) -> Array:
        """One over the chance of the row's own arm. With fixed shares, 1 will do."""
        if not self.block.has_role(PROBABILITY):
            return np.ones(len(self.arm))
        given = self.take(self.block.role(PROBABILITY))
        return np.asarray(1 / np.where(self.is_own_chance | (self.arm > 0), given, 1 - given))
