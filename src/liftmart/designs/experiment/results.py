"""Everything that is estimated for one metric of one trial, as one computation in shared passes."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np

from liftmart.designs.experiment.arm_means import Adjusting, ArmModel, Contrast, Metric, fit_arm
from liftmart.designs.experiment.randomisation import Randomisation
from liftmart.designs.experiment.trials import PROBABILITY, Participants, Trial
from liftmart.findings import Row
from liftmart.heterogeneity.choosing import Heterogeneity, by_score, fit_heterogeneity
from liftmart.inference import weighted_means
from liftmart.inference.estimate import Estimate
from liftmart.inference.outcome_facts import OutcomeFacts, outcome_facts
from liftmart.inference.rows import Rows
from liftmart.learning.models import ComparisonFits
from liftmart.learning.profile import Profile
from liftmart.learning.targets import Target
from liftmart.passes.steps import Steps, gather, on
from liftmart.passes.study import Study

WAYS: tuple[Adjusting, ...] = ("features", "chances", "nothing")


class ExperimentFits(ComparisonFits):
    randomisation: Randomisation  # of the comparison's whole trial


@dataclass
class Effect:
    """Of one arm against the control."""

    facts: list[OutcomeFacts]  # by outcome of the metric
    estimates: dict[Adjusting, Estimate | None]
    correction: Estimate | None
    segments: list[list[Estimate | None]]
    lift: Row = field(default_factory=dict)
    heterogeneity: Heterogeneity | None = None


@dataclass(frozen=True)
class MetricResult:
    """All by arm, for those with customers enough."""

    arms: dict[int, ArmModel]
    means: dict[int, Estimate | None]
    effects: dict[int, Effect]
    contrasts: dict[tuple[int, int], Estimate | None]


@dataclass(frozen=True)
class MetricEstimator:
    study: Study
    profile: Profile
    trial: Trial
    metric: Metric
    fits: Mapping[int, ExperimentFits]  # by arm

    def _on_trial(self, steps: Steps[Any]) -> Steps[Any]:
        is_own = next(iter(self.fits.values())).randomisation.is_own_chance
        return on(partial(Participants, trial=self.trial, is_own_chance=is_own), steps)

    def _on_pair(self, arm: int, outcome: int, steps: Steps[Any]) -> Steps[Any]:
        keys: dict[str, Any] = {"comparison": self.fits[arm].comparison, "outcome": outcome}
        return on(partial(Rows, study=self.study, scale=self.profile.outcomes, **keys), steps)

    def _start(self, arm: int) -> ArmModel:
        comparison = self.fits[arm or min(self.fits)].comparison
        stage: Any = "taker_outcome" if arm else "control_outcome"
        labels = [Target(comparison, stage, outcome).label for outcome in self.metric]
        return ArmModel(arm, self.metric, labels, self.profile.outcomes, np.zeros(0), {})

    def steps(self) -> Steps[MetricResult]:
        fitting = {arm: fit_arm(self._start(arm), self.study.segments) for arm in (0, *self.fits)}
        arms = yield from self._on_trial(gather(fitting))
        sound = [arm for arm in arms if arms[arm].is_defined]
        treated = sound[1:] if 0 in sound else []
        means = {arm: Contrast(arms[arm], arms[arm], multiple=0).estimate() for arm in sound}
        pairs = {(a, b): Contrast(arms[a], arms[b]).estimate() for a, b in combinations(treated, 2)}
        found: dict[str, Any] = yield from gather(
            {
                "means": self._on_trial(gather(means)),
                "contrasts": self._on_trial(gather(pairs)),
                "effects": gather(
                    {arm: self._effect(Contrast(arms[arm], arms[0])) for arm in treated}
                ),
            }
        )
        return MetricResult(arms, **found)

    def _effect(self, contrast: Contrast) -> Steps[Effect]:
        arm, scale, segments = contrast.first.arm, self.profile.outcomes, self.study.segments
        baseline = contrast.second.mean()
        # The error of a lift is that of the arm's mean less (1 + lift) times the control's.
        grown = replace(contrast, multiple=contrast.first.mean() / baseline if baseline else 0)
        of_trial: dict[Any, Steps[Any]] = {
            **{way: replace(contrast, adjusting=way).estimate() for way in WAYS},
            **{segment: contrast.by_segment(segment) for segment in range(len(segments))},
            "correction": contrast.correction(),
            "grown": grown.estimate(),
        }
        facts = {
            k: self._on_pair(
                arm, k, outcome_facts(scale.centre[k], self.profile.missing_codes.get(k))
            )
            for k in self.metric
        }
        both: dict[str, Any] = yield from gather(
            {"trial": self._on_trial(gather(of_trial)), "facts": gather(facts)}
        )
        found, by_level = both["trial"], [both["trial"][j] for j in range(len(segments))]
        effect = Effect(
            list(both["facts"].values()),
            {way: found[way] for way in WAYS},
            found["correction"],
            by_level,
        )
        if (headline := found["features"]) is None:
            return effect
        if found["grown"] and baseline > headline.critical_value * headline.std_error:
            lift, reach = (
                headline.value / baseline,
                headline.critical_value * found["grown"].std_error / baseline,
            )
            effect.lift = {"lift": lift, "lift_ci_low": lift - reach, "lift_ci_high": lift + reach}
        if len(self.metric) == 1 and self.study.keys.heterogeneity.method != "none":
            steps = self._customer_effects(self.fits[arm], headline)
            effect.heterogeneity = yield from self._on_pair(arm, self.metric[0], steps)
        return effect

    def _customer_effects(
        self, fits: ComparisonFits, headline: Estimate
    ) -> Steps[Heterogeneity | None]:
        """Where chances differ, the effect on those who got the arm is not that on everyone."""
        att: Estimate | None = headline
        if PROBABILITY in self.study.roles:
            att = yield from weighted_means.estimate(weighted_means.att_terms)
        if att is None:
            return None
        learn = partial(by_score, fits, att)
        return (
            yield from fit_heterogeneity(self.study, fits.comparison, self.metric[0], att, learn)
        )
