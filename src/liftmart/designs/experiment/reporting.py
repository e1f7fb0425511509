"""One metric's findings in one trial, with a status for each arm."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial

from scipy.special import ndtr, ndtri

from liftmart.designs.experiment.arm_means import Adjusting, Metric
from liftmart.designs.experiment.randomisation import FALSE_ALARMS, Randomisation, whole_groups
from liftmart.designs.experiment.results import Effect, MetricResult
from liftmart.designs.experiment.trials import PROBABILITY, Setup, Trial
from liftmart.doubts import Doubt, verdict
from liftmart.findings import Finding, Row
from liftmart.inference import cautions
from liftmart.inference.balance import Balance
from liftmart.inference.estimate import Estimate
from liftmart.inference.segments import segment_rows
from liftmart.learning.profile import Profile
from liftmart.passes.study import Study
from liftmart.text import rounded_number

METHOD = "doubly_robust"
POWER = 0.8
NO_DENOMINATOR = cautions.refusal(
    "no_data",
    "The ratio's denominator is not clearly above zero in both arms, so the ratio has no bounds.",
    "Include more customers, or make the numerator a target of its own.",
)
UNLIKE_SEGMENTS = {
    "status": "caution",
    "status_reason": "The arm seems to change which segment a customer is in, so the arms of one"
    " segment are not comparable. Segment by a column that was measured before the assignment.",
}
UNWEIGHTED = Doubt(
    code="not_adjusted",
    message="It ignores that the chances differ between rows: shown only for contrast.",
    remedy=f"Use {METHOD}.",
)


@dataclass(frozen=True)
class Reporter:
    study: Study
    profile: Profile
    trial: Trial
    metric: Metric
    checked: Randomisation
    result: MetricResult | None
    balances: Mapping[int, Balance]  # by comparison

    def _finding(self, kind: str, arm: int, row: Row) -> Finding:
        action = self.study.comparisons[self.trial.comparisons[arm - 1]].action if arm else None
        return Finding(kind, action, self.study.outcomes[self.metric[0]].name, row)

    @property
    def _sizes(self) -> list[int]:
        sizes = self.profile.arm_sizes[self.trial.comparisons]
        return [int(sizes[0, 0]), *map(int, sizes[:, 1])]

    @property
    def _is_rate(self) -> bool:
        return len(self.metric) == 1 and self.metric[0] in self.profile.outcomes.rates

    def _column_of(self, feature: int) -> str:
        return next(c.name for c in Setup.of(self.study).columns if feature < c.first + c.width)

    def doubts(self, arm: int) -> list[Doubt]:
        if unavailable := self.study.outcomes[self.metric[0]].unavailable:
            return [unavailable.model_copy(update={"refuses": True})]
        if not self.result or arm not in self.result.arms:
            return [cautions.too_few(self._sizes[0], self._sizes[arm])]
        if arm not in self.result.effects:
            return [NO_DENOMINATOR]
        effect, comparison = self.result.effects[arm], self.trial.comparisons[arm - 1]
        headline, facts = effect.estimates["features"], effect.facts[0]
        if all(part.is_constant for part in effect.facts):
            return [cautions.CONSTANT]
        if headline is None:
            return [cautions.NO_ERROR]
        balance, scale = self.balances[comparison], self.profile.outcomes.scale[self.metric[0]]
        closest = balance.largest(
            balance.outcome_correlations(self.metric[0], max(facts.variance, 1e-300) / scale**2)
        )
        smaller, who = headline, "takers"
        if headline.n_control < headline.n_treated:
            smaller, who = replace(headline, n_treated=headline.n_control), "controls"
        doubts = [
            *self._about_assignment(),
            *cautions.copied_rows(self.profile.copied_share),
            *self._about_differences(comparison, effect, headline),
            *self.study.comparisons[comparison].doubts,
            *cautions.few_clusters(self.study, min(self.result.arms[a].units for a in (0, arm))),
            *cautions.doubts_about_outcome(
                smaller, replace(facts, is_rate=self._is_rate), closest, who
            ),
        ]
        for outcome, part in zip(self.metric, effect.facts, strict=True):
            doubts += cautions.missing_code(
                self.study.outcomes[outcome].source, part.odd_value, headline
            )
        return [doubt for doubt in doubts if doubt.matters(headline.value, headline.std_error)]

    def _about_assignment(self) -> Iterator[Doubt]:
        p_value, sizes = self.checked.sample_ratio_p_value, self._sizes
        if p_value is not None and p_value < FALSE_ALARMS:
            how = f"the chances in {self.study.roles.get(PROBABILITY)!r}"
            if shares := self.trial.shares:
                seen = [size / sum(sizes) for size in sizes]
                worst = max(range(len(seen)), key=lambda a: (seen[a] - shares[a]) ** 2 / shares[a])
                how = (
                    f"the plan: {self.trial.arms[worst]!r} has {seen[worst]:.1%} of the customers,"
                    f" not {shares[worst]:.1%}"
                )
            yield Doubt(
                code="sample_ratio",
                message=f"The arms' sizes do not fit {how}. Customers may have been lost from an"
                " arm, and those who are left would then not be comparable.",
                remedy="Include everyone who was assigned, whatever they did next. If the plan was"
                " another, correct the spec.",
            )
        if name := self.checked.assigned_by:
            yield whole_groups(name)

    def _about_differences(
        self, comparison: int, effect: Effect, headline: Estimate
    ) -> Iterator[Doubt]:
        unequal = (
            "If it was measured before, then rows were lost from an arm, or whole groups were"
            " assigned (give cluster_column), or the chances were not equal (give"
            " probability_column, or leave out design)."
        )
        assert self.result
        means = self.result.arms[0].means[None, "features"][:, 0]
        slopes = [1.0] if len(means) == 1 else [1 / means[1], -means[0] / means[1] ** 2]
        shifts = [
            (
                abs(sum(s * one.shifts[k] for s, k in zip(slopes, self.metric, strict=True))),
                one.feature,
            )
            for one in self.checked.differences.get(comparison, [])
        ]
        if shifts:
            shift, feature = max(shifts)
            name = self._column_of(feature)
            yield Doubt(
                code="arms_differ",
                message=f"{name!r} differs between the arms by more than chance, as a column that"
                " was"
                " measured after the assignment does. It is not adjusted for.",
                remedy=f"If it came after, list it in exclude_features. {unequal}",
                feature=name,
                could_move_by=shift,
            )
        added = effect.correction
        if added and 2 * ndtr(-abs(added.value) / added.std_error) < FALSE_ALARMS:
            yield Doubt(
                code="arms_differ",
                message="Taken together, the features differ between the arms by more than chance."
                f" Adjusting for them moves the estimate by {rounded_number(added.value)}.",
                remedy="List any feature that came after the assignment in exclude_features."
                f" {unequal}",
                could_move_by=abs(added.value),
            )

    def refused(self, arm: int) -> bool:
        return any(doubt.refuses for doubt in self.doubts(arm))

    def findings(self) -> Iterator[Finding]:
        treated = range(1, len(self.trial.arms))
        for arm in treated:
            for kind, rows in self._tables(arm).items():
                yield from (self._finding(kind, arm, row) for row in rows)
        shown = [arm for arm in treated if not self.refused(arm)]
        if not (self.result and shown):
            return
        for arm in (0, *shown):
            yield self._finding("arm_means", arm, self._mean_row(self.result, arm))
        for (first, second), found in self.result.contrasts.items():
            if found and first in shown and second in shown:
                doubts = {
                    (d.code, d.feature): d for arm in (first, second) for d in self.doubts(arm)
                }
                other = self.study.comparisons[self.trial.comparisons[second - 1]].action
                about = {"compared_with": other, "method": METHOD, "is_rate": self._is_rate}
                row = about | found.row() | verdict(list(doubts.values()))
                yield self._finding("arm_contrasts", first, row)

    def _mean_row(self, result: MetricResult, arm: int) -> Row:
        found, sizes, mean = result.means[arm], self._sizes, result.arms[arm].mean()
        row = {"estimate": mean} | (found.interval() if found else {})
        if self._is_rate:
            row = {name: min(max(value, 0.0), 1.0) for name, value in row.items()}
        return row | {
            "treatment_column": self.trial.column,
            "arm": self.trial.arms[arm],
            "is_control": not arm,
            "n_customers": sizes[arm],
            "observed_share": sizes[arm] / sum(sizes),
            "planned_share": self.trial.shares[arm] if self.trial.shares else None,
            "unadjusted_mean": result.arms[arm].mean("nothing"),
            "is_rate": self._is_rate,
        }

    def _tables(self, arm: int) -> dict[str, list[Row]]:
        doubts, is_weighted = self.doubts(arm), PROBABILITY in self.study.roles
        methods: dict[str, Adjusting] = {METHOD: "features", "naive": "nothing"}
        about = {"estimand": "ATE", "comparison": "all", "is_rate": self._is_rate}
        if not self.result or any(doubt.refuses for doubt in doubts):
            about |= verdict(doubts) | {"n_treated": self._sizes[arm], "n_control": self._sizes[0]}
            return {"estimates": [about | {"method": method} for method in methods]}
        effect, baseline = self.result.effects[arm], self.result.arms[0].mean()
        headline, plain = effect.estimates["features"], effect.estimates["chances"]
        assert headline
        rows = [
            about
            | {"method": method}
            | verdict([UNWEIGHTED] if way == "nothing" and is_weighted else doubts)
            | (effect.estimates[way] or headline).row()
            for method, way in methods.items()
        ]
        can_be_totalled = len(self.metric) == 1 and not is_weighted
        rows[0] |= effect.lift | {"baseline": baseline, "can_be_totalled": can_be_totalled}
        least = (headline.critical_value + ndtri(POWER)) * headline.std_error
        left_out = Setup.of(self.study).hidden_from(self.profile)
        checks = {
            "sample_ratio_p_value": self.checked.sample_ratio_p_value,
            "variance_reduction": 1 - (headline.std_error / plain.std_error) ** 2 if plain else 0.0,
            "min_detectable_effect": least,
            "min_detectable_lift": least / baseline if effect.lift else None,
            "features_left_out": ", ".join(left_out) or None,
        }
        by_segment = map(
            partial(segment_rows, self.study), self.study.segments, effect.segments, strict=True
        )
        differences = self.checked.differences.get(self.trial.comparisons[arm - 1], [])
        differing = {self._column_of(one.feature) for one in differences}
        tables = {
            "estimates": rows,
            "experiment_checks": [checks],
            "segments": [
                row | (UNLIKE_SEGMENTS if row["segment"] in differing else {})
                for of_segment in by_segment
                for row in of_segment
            ],
        }
        if ranked := effect.heterogeneity:
            tables |= ranked.tables | {"heterogeneity": [ranked.summary]}
        return tables
