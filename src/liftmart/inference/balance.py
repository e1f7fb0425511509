"""How takers and controls differ, before and after weighting, and which features look suspect."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from liftmart.arrays import Array
from liftmart.findings import Row
from liftmart.inference.adjustment import Adjustment
from liftmart.inference.feature_means import Means
from liftmart.inference.rows import Rows
from liftmart.learning.expansion import Expansion
from liftmart.learning.targets import usable_outcomes
from liftmart.limits import MIN_DESCRIBED_CUSTOMERS
from liftmart.passes.study import Study

TAKERS, CONTROLS, WEIGHTED_TAKERS, TRIMMED_TAKERS, WEIGHTED_CONTROLS = range(5)
# From WEIGHTED_CONTROLS on, each outcome has its weights, those times the residual, and itself.
PER_OUTCOME = 3
LISTED_FEATURES = 50


def balance_weights(common: Adjustment, own: dict[int, Adjustment], everyone: Rows) -> Array:
    outcomes = usable_outcomes(everyone.study, everyone.comparison)
    rows = everyone.adjusted(common)
    shape = WEIGHTED_CONTROLS + PER_OUTCOME * len(outcomes), len(rows.block.key)
    weights = np.zeros(shape, np.float32)
    weights[TAKERS, rows.place] = rows.taker_weight
    weights[CONTROLS, rows.place] = rows.weighted(1 - rows.took)
    weights[WEIGHTED_TAKERS, rows.kept.place] = rows.kept.arm_weights[0]
    weights[TRIMMED_TAKERS, rows.place] = rows.took * ~rows.in_overlap
    for outcome, part in zip(
        outcomes, np.split(weights[WEIGHTED_CONTROLS:], len(outcomes)), strict=True
    ):
        rows = everyone.of_outcome(outcome).adjusted(own.get(outcome, common))
        kept, scale = rows.kept, rows.scale.scale[outcome]
        part[0, kept.place] = kept.arm_weights[1]
        part[1, kept.place] = kept.arm_weights[1] * kept.residual / scale
        part[2, rows.place] = rows.weighted(rows.y) / scale
    return weights


@dataclass(frozen=True)
class Balance:
    study: Study
    expansion: Expansion
    comparison: int
    means: Means

    @cached_property
    def _names(self) -> list[str]:
        return self.expansion.names(self.study.features)

    @cached_property
    def _visible(self) -> Array:
        return self.expansion.usable(self.study.n_visible(self.comparison), logs=True)[1:]

    @property
    def has_features(self) -> bool:
        return bool(self._visible.any())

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
    def between_customers(self) -> Array:
        """`before`, but for the windows: most takers may well have acted in one of them."""
        is_window = [self.study.is_pooled and name.startswith("window:") for name in self._names]
        return np.where(is_window, 0, self.before)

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
        return self.study.features[self.expansion.source[column]], float(abs(values[column]))

    def _first_row(self, outcome: int) -> int:
        place = usable_outcomes(self.study, self.comparison).index(outcome)
        return WEIGHTED_CONTROLS + PER_OUTCOME * place

    def bias(self, outcome: int) -> Array:
        """How far closing each column's gap would move the estimate, in the models' units."""
        means, row = self.means, self._first_row(outcome)
        covariance = means.sums[row + 1] - means.mean[row] * means.weight[row + 1]
        # A column that hardly varies among the controls gives no slope to go by.
        variance = np.maximum(means.variance[[row, WEIGHTED_TAKERS]].max(axis=0), 1e-4)
        slope = covariance / max(means.weight[row], 1e-12) / variance
        return np.asarray(self._visible * slope * (means.mean[WEIGHTED_TAKERS] - means.mean[row]))

    def outcome_correlations(self, outcome: int, scaled_variance: float) -> Array:
        means, arms = self.means, [TAKERS, CONTROLS]
        row = self._first_row(outcome) + 2
        size = means.weight[arms].sum()
        mean = means.sums[arms].sum(axis=0) / size
        variance = means.squares[arms].sum(axis=0) / size - mean**2
        covariance = (means.sums[row] - mean * means.weight[row]) / size
        varies = self._visible & (variance > 1e-4)
        return np.asarray(
            varies * covariance / np.sqrt(np.maximum(variance, 1e-4) * scaled_variance)
        )

    def table(self, scales: Array) -> list[Row]:
        """The features that differ most before weighting, and those that matter most after."""
        outcome = usable_outcomes(self.study, self.comparison)[0]
        bias = self.bias(outcome) * scales[outcome]
        worst = [np.argsort(-np.abs(d))[:LISTED_FEATURES] for d in (self.before, self.after, bias)]
        units = self.means.in_units(self.expansion)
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
                "possible_bias": bias[j],
            }
            for j in np.unique(worst)
            if self._visible[j] and self.means.weight[TAKERS] >= MIN_DESCRIBED_CUSTOMERS
        ]
