"""One comparison's customers in one block, with their predictions: what estimators look at."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import logit

from liftmart.arrays import Array
from liftmart.inference.adjustment import Adjustment, Matching, pace_label
from liftmart.inference.members import Members
from liftmart.learning.profile import OutcomeScale
from liftmart.learning.targets import Stage, Target
from liftmart.passes.block import ABSENT, TAKER, Block, code_label
from liftmart.passes.flows import NO_FLOWS, Flows
from liftmart.passes.study import CLUSTER, WINDOW, Study

DOUBLY_ROBUST_ALPHA = 0.01
MAX_TILT = 100


def among_all(propensity: Array, control_share: Array | float) -> Array:
    return np.asarray(propensity * control_share / (1 - propensity * (1 - control_share)))


@dataclass(frozen=True)
class Rows(Members):
    """Outcomes and their predictions are in the outcome's units, less its median."""

    block: Block
    study: Study
    scale: OutcomeScale
    comparison: int
    outcome: int = 0
    subset: Array | None = None  # positions among the comparison's members
    adjustment: Adjustment = field(default_factory=Adjustment)

    def _with(self, **changes: Any) -> Rows:
        """The same customers, so what is known of them alone need not be worked out again."""
        rows = replace(self, **changes)
        vars(rows).update(
            {name: getattr(self, name) for name in ("positions", "took", "propensity")}
        )
        return rows

    def of_outcome(self, outcome: int) -> Rows:
        return self if outcome == self.outcome else self._with(outcome=outcome)

    def adjusted(self, adjustment: Adjustment) -> Rows:
        is_same = adjustment is self.adjustment or (adjustment.is_none and self.adjustment.is_none)
        return self if is_same else self._with(adjustment=adjustment)

    def where(self, mask: Array) -> Rows:
        if mask.all():
            return self
        return replace(
            self, subset=np.flatnonzero(mask) if self.subset is None else self.subset[mask]
        )

    def in_level(self, segment: int, level: int) -> Rows:
        return self.where(self.take(self.block.segment[segment]) == level)

    @cached_property
    def positions(self) -> Array:
        return self._chosen(np.flatnonzero(self.block.arm[self.comparison] != ABSENT))

    def _chosen(self, by_member: Array) -> Array:
        return by_member if self.subset is None else np.take(by_member, self.subset, axis=-1)

    def stored(self, label: str) -> Array:
        pick = self.take if self.study.predicts_everyone else self._chosen
        return pick(self.block.arrays[label])

    def _prediction(self, label: str) -> Array:
        return self.stored(label).astype(float)

    @cached_property
    def took(self) -> Array:
        """1.0 for a taker, 0.0 for a control."""
        return np.asarray(self.take(self.block.arm[self.comparison]) == TAKER, float)

    @cached_property
    def arms(self) -> Array:
        """(2, rows): takers, then controls."""
        return np.array([self.took, 1 - self.took])

    @cached_property
    def propensity(self) -> Array:
        return self._prediction(Target(self.comparison, "propensity").label)

    @property
    def chance(self) -> Array:
        """The propensity among all customers, where the controls are a sample of them."""
        if not (self.study.windows and self.study.is_pooled):
            return self.propensity
        return among_all(self.propensity, self.study.windows.control_share(self.code(WINDOW)))

    @cached_property
    def paper_propensity(self) -> Array:
        """For ci_dml: logistic regression alone, unless the spec names another learner."""
        label = f"{Target(self.comparison, 'propensity').label}/linear"
        return self._prediction(label) if label in self.block.arrays else self.propensity

    @cached_property
    def y(self) -> Array:
        return np.asarray(self.take(self.block.y[self.outcome]) - self.scale.centre[self.outcome])

    def predicted(self, stage: Stage) -> Array:
        label = Target(self.comparison, stage, self.outcome).label
        return np.asarray(self.stored(label) * np.float64(self.scale.scale[self.outcome]))

    @cached_property
    def residual(self) -> Array:
        residual = self.y - self.predicted("control_outcome")
        if self.adjustment.is_paced:
            gain = self._prediction(pace_label(self.comparison, self.outcome))
            residual -= gain * self.scale.scale[self.outcome]
        if tilt := self.adjustment.tilt:
            residual -= tilt.slopes @ self.balanced + tilt.level
        for matching, place in self.matched:
            residual -= matching.levels[place]
        return np.asarray(residual)

    @cached_property
    def balanced(self) -> Array:
        """(columns, rows) what the tilt balances."""
        tilt = self.adjustment.tilt
        assert tilt is not None
        m0 = self._prediction(Target(self.comparison, "control_outcome", self.outcome).label)
        columns = [m0, *(self.take(self.block.arrays[name]) for name in tilt.anchors)]
        if tilt.with_log_odds:
            columns.append(logit(np.clip(self.propensity, 1e-6, 1 - 1e-6)))
        return np.array(columns)

    def flows(self, measure: int) -> Flows:
        """These customers' entries of one measure, with their places here as the rows."""
        place = np.full(len(self.block.key), -1)
        place[self.positions] = np.arange(len(self.positions))
        whole = self.block.flows.get(measure, NO_FLOWS)
        kept = np.flatnonzero((row := place[whole.row]) >= 0)
        return Flows(row[kept], *(column[kept] for column in whole[1:]))

    def code(self, name: str) -> Array:
        if name == WINDOW:
            return self.take(self.block.window)
        return self.take(
            self.block.group if name == CLUSTER else self.block.arrays[code_label(name)]
        )

    @cached_property
    def matched(self) -> list[tuple[Matching, Array]]:
        """Each matching, with each customer's place in it."""
        return [(m, m.place(self.code(m.code))) for m in self.adjustment.matchings]

    @cached_property
    def scores(self) -> Array:
        """(repeats, rows) the predicted effect, before it is calibrated."""
        scores = self._prediction(f"{self.comparison}/score/{self.outcome}")
        return np.asarray(scores * self.scale.scale[self.outcome])

    @cached_property
    def learned_effect(self) -> tuple[Array, Array]:
        """By the model that learned from every fold, with its variance."""
        effect, variance, _ = self._prediction(f"{self.comparison}/effect/{self.outcome}")
        return effect * (scale := self.scale.scale[self.outcome]), variance * scale**2

    def by_precision(self) -> Rows:
        """Weighted by how much each can say of an effect: little if noisy, or sure to act."""
        weight = np.zeros(len(self.block.key))
        noise = self._prediction(f"{self.comparison}/effect/{self.outcome}")[2]
        weight[self.place] = self.stands_for * (1 - self.propensity) / noise
        return replace(self, block=self.block.with_arrays({"weight": weight}))

    def closeness(self, clusters: int) -> Array:
        return self.take(self.block.arrays[f"closeness/{clusters}"]).astype(float)

    @cached_property
    def in_overlap(self) -> Array:
        """A low propensity does the ATT no harm, so only the ATE is trimmed at both ends."""
        alpha = self.study.keys.trimming.alpha or DOUBLY_ROBUST_ALPHA
        low = alpha if self.study.keys.estimand == "ATE" else 0.0
        inside = (self.propensity >= low) & (self.propensity <= 1 - alpha)
        for unmatched in self.adjustment.unmatched:
            inside &= ~np.isin(self.code(unmatched.code), unmatched.keys)
        return np.asarray(inside)

    @cached_property
    def _trimmed(self) -> Rows | None:
        """Not itself, which would be a cycle that holds its arrays until the next collection."""
        return None if self.in_overlap.all() else self.where(self.in_overlap)

    @property
    def kept(self) -> Rows:
        return self._trimmed or self

    @cached_property
    def kept_takers(self) -> Rows:
        return self.where(self.in_overlap & (self.took > 0))

    @cached_property
    def odds_weight(self) -> Array:
        """What makes the controls resemble the takers; 0 for a taker."""
        if self.adjustment.is_paced:
            odds = (1 - self.took) * self._prediction(pace_label(self.comparison))
        else:
            odds = (1 - self.took) * self.propensity / (1 - self.propensity)
        if tilt := self.adjustment.tilt:
            odds *= np.exp(
                np.clip(tilt.rates @ self.balanced + tilt.log_factor, -MAX_TILT, MAX_TILT)
            )
        for matching, place in self.matched:
            odds *= matching.factors[place]
        return self.weighted(np.asarray(odds))

    @cached_property
    def taker_weight(self) -> Array:
        return self.weighted(self.took)

    @cached_property
    def arm_weights(self) -> tuple[Array, Array]:
        """The estimand's weights on takers and on controls."""
        if self.study.keys.estimand == "ATE":
            of_controls = self.weighted(1 - self.took) / (1 - self.propensity)
            return self.taker_weight / self.propensity, of_controls
        return self.taker_weight, self.odds_weight
