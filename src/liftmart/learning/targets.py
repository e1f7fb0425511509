"""What each model of a study predicts, and from which rows it learns."""

from typing import Literal, NamedTuple

import numpy as np

from liftmart.arrays import Array
from liftmart.passes.block import ABSENT, CONTROL, TAKER
from liftmart.passes.study import Study
from liftmart.spec.learners import Family, family
from liftmart.spec.model_keys import LearnerStage

Stage = Literal["propensity", "control_outcome", "taker_outcome", "pooled_outcome"]

MIN_TAKERS = 3
MIN_CONTROLS = 10


class Target(NamedTuple):
    comparison: int
    stage: Stage
    outcome: int = 0
    is_rate: bool = False  # the outcome is 0 or 1, and the model gives its log odds

    @property
    def is_propensity(self) -> bool:
        return self.stage == "propensity"

    @property
    def classifies(self) -> bool:
        return self.is_propensity or self.is_rate

    @property
    def label(self) -> str:
        """The name of this target's predictions among a block's arrays."""
        return f"{self.comparison}/{self.stage}/{self.outcome}"

    def learns_from(self, arm: Array) -> Array:
        if self.stage in ("propensity", "pooled_outcome"):
            return np.asarray(arm != ABSENT)
        return np.asarray(arm == (CONTROL if self.stage == "control_outcome" else TAKER))

    def values(self, arm: Array, scaled_y: Array) -> Array:
        values = arm == TAKER if self.is_propensity else scaled_y[self.outcome]
        return np.asarray(values, np.float32)

    def learner(self, study: Study) -> LearnerStage:
        return study.keys.learner(self.is_propensity)

    def family(self, study: Study) -> Family:
        learner = self.learner(study)
        return family(learner.algorithm, learner.hyperparams)


def has_enough_rows(arm_sizes: Array) -> bool:
    return bool(arm_sizes[CONTROL] >= MIN_CONTROLS and arm_sizes[TAKER] >= MIN_TAKERS)


def usable_outcomes(study: Study, comparison: int) -> list[int]:
    outcomes = study.comparisons[comparison].outcomes
    return [outcome for outcome in outcomes if not study.outcomes[outcome].unavailable]


def outcome_targets(
    study: Study, comparison: int, stages: list[Stage], rates: list[int]
) -> list[Target]:
    """`rates` are the outcomes that are 0 or 1."""
    rates = rates if study.keys.learner(False).algorithm == "auto" else []
    return [
        Target(comparison, stage, outcome, outcome in rates and stage != "pooled_outcome")
        for stage in stages
        for outcome in usable_outcomes(study, comparison)
    ]
