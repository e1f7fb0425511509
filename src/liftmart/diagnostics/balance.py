"""How takers and controls differ, before and after weighting, and which features look suspect."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from liftmart.arrays import Array
from liftmart.diagnostics.feature_means import Means
from liftmart.effects.estimate import Row
from liftmart.effects.rows import Rows
from liftmart.learning.design import Design
from liftmart.learning.targets import usable_outcomes
from liftmart.limits import MIN_DESCRIBED_CUSTOMERS
from liftmart.passes.study import Study

TAKERS, CONTROLS, WEIGHTED_TAKERS, WEIGHTED_CONTROLS, TRIMMED_TAKERS, FIRST_OUTCOME = range(6)
LISTED_FEATURES = 50


def balance_weights(rows: Rows) -> Array:
    outcomes = usable_outcomes(rows.study, rows.comparison)
    weights = np.zeros((FIRST_OUTCOME + len(outcomes), len(rows.block.key)), np.float32)
    weights[TAKERS, rows.place] = rows.took
    weights[CONTROLS, rows.place] = 1 - rows.took
    weights[WEIGHTED_TAKERS : WEIGHTED_CONTROLS + 1, rows.kept.place] = rows.kept.arm_weights
    weights[TRIMMED_TAKERS, rows.place] = rows.took * ~rows.in_overlap
    for i, outcome in enumerate(outcomes, start=FIRST_OUTCOME):
        y = rows.take(rows.block.y[outcome]) - rows.scale.centre[outcome]
        weights[i, rows.place] = y / rows.scale.scale[outcome]
    return weights


@dataclass(frozen=True)
class Balance:
    study: Study
    design: Design
    comparison: int
    means: Means

    @cached_property
    def _names(self) -> list[str]:
        return self.design.names(self.study.features)

    @cached_property
    def _visible(self) -> Array:
        return self.design.usable(self.study.n_visible(self.comparison), logs=True)[1:]

    def _difference(self, first: int, second: int) -> Array:
        """Standardised by the arms' pooled spread; capped, since a copy of the action has none."""
        spread = np.sqrt(self.means.variance[[TAKERS, CONTROLS]].mean(axis=0))
        gap = self.means.mean[first] - self.means.mean[second]
        return np.asarray(
            self._visible * gap / np.maximum(spread, np.maximum(np.abs(gap) / 99, 1e-2))
        )

    @cached_property
    def before(self) -> Array:
        return self._difference(TAKERS, CONTROLS)

    @cached_property
    def after(self) -> Array:
        return self._difference(WEIGHTED_TAKERS, WEIGHTED_CONTROLS)

    @cached_property
    def trimmed(self) -> Array:
        """How the takers who were trimmed differ from those who were kept."""
        return self._difference(TRIMMED_TAKERS, WEIGHTED_TAKERS)

    def largest(self, values: Array) -> tuple[str, float]:
        """The feature with the largest absolute value, and that value."""
        if not len(values):
            return "", 0.0
        column = int(np.argmax(np.abs(values).round(4)))
        return self.study.features[self.design.source[column]], float(abs(values[column]))

    def outcome_correlations(self, outcome: int, scaled_variance: float) -> Array:
        means, arms = self.means, [TAKERS, CONTROLS]
        row = FIRST_OUTCOME + usable_outcomes(self.study, self.comparison).index(outcome)
        size = means.weight[arms].sum()
        mean = means.sums[arms].sum(axis=0) / size
        variance = means.squares[arms].sum(axis=0) / size - mean**2
        covariance = (means.sums[row] - mean * means.weight[row]) / size
        varies = self._visible & (variance > 1e-4)
        return np.asarray(
            varies * covariance / np.sqrt(np.maximum(variance, 1e-4) * scaled_variance)
        )

    def table(self) -> list[Row]:
        """The features that differ most before weighting, and those that do after."""
        worst = [np.argsort(-np.abs(d))[:LISTED_FEATURES] for d in (self.before, self.after)]
        units = self.means.in_units(self.design)
        many_trimmed = self.means.weight[TRIMMED_TAKERS] >= MIN_DESCRIBED_CUSTOMERS
        return [
            {
                "feature": self._names[j],
                "taker_mean": units[TAKERS, j],
                "control_mean": units[CONTROLS, j],
                "weighted_taker_mean": units[WEIGHTED_TAKERS, j],
                "weighted_control_mean": units[WEIGHTED_CONTROLS, j],
                "trimmed_taker_mean": units[TRIMMED_TAKERS, j] if many_trimmed else None,
                "difference_before": self.before[j],
                "difference_after": self.after[j],
            }
            for j in np.union1d(*worst)
            if self._visible[j] and self.means.weight[TAKERS] >= MIN_DESCRIBED_CUSTOMERS
        ]
