"""What is learned from a panel's features: who begins when, and each unit's level and trend.

These few models serve every cell, so their number does not grow with the periods. Each cell then
weights by the first and regresses on the others.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from liftmart.arrays import Array, Stored, StoredArray
from liftmart.designs.difference_in_differences.cells import CONTROLS_PER_COVARIATE
from liftmart.designs.difference_in_differences.features import FeatureFacts, survey_features
from liftmart.designs.difference_in_differences.panel import Cohorts, PanelUnits, Setup, history
from liftmart.errors import SpecError
from liftmart.learning import predictions
from liftmart.learning.bends import bent_columns, hinges
from liftmart.learning.fitting import Trainer
from liftmart.learning.models import ComparisonFits, Fits, SharedFits, TargetFit
from liftmart.learning.targets import MIN_CONTROLS, Target
from liftmart.limits import MAX_PERIODS_TIMES_STARTS
from liftmart.passes.block import ABSENT, CONTROL, TAKER, Block
from liftmart.passes.samples import Sample, on_samples, sampling_rates
from liftmart.passes.steps import Viewed, on, run
from liftmart.passes.study import Comparison, Outcome, Study

MAX_WAVES = 12
MIN_WAVE = 40
MAX_COLUMNS = 30
MIN_CLUSTERS_IN_FOLDS = 100
ENOUGH_FOR_TRENDS = 2_000
ROWS_FOR_BENDS = 20_000
SUREST = 1e-4
TRENDS = 0  # the comparison that learns them; each wave but the last has one too


class Learning(Stored):
    """Recasts a panel's blocks as an ordinary study."""

    comparison: int
    outcomes: list[int]
    cohorts: Cohorts
    absent_is_zero: bool
    period_means: StoredArray  # (outcomes, the periods in which trends are learned)
    folds_by_unit: bool  # a few clusters would make the folds unlike each other

    def study(self, outer: Study) -> Study:
        outcomes = [
            Outcome(name=f"{k} {part}") for k in self.outcomes for part in ("level", "trend")
        ]
        waves = [Comparison(action=str(w), outcomes=[]) for w in range(self.cohorts.waves[-1] + 1)]
        changes = {"outcomes": outcomes, "comparisons": waves, "predicts_everyone": True}
        return outer.model_copy(update=changes)

    def targets(self, comparison: int) -> list[Target]:
        if comparison != TRENDS:
            return [Target(comparison, "propensity")]
        return [Target(TRENDS, "control_outcome", k) for k in range(2 * len(self.outcomes))]

    def _level_and_trend(self, block: Block, outcome: int, means: Array) -> list[Array]:
        values = history(block, self.comparison, outcome, self.absent_is_zero)[: len(means)]
        known, time = ~np.isnan(values), np.arange(len(means))[:, None]
        values, count = np.nan_to_num(values - means[:, None]), np.maximum(known.sum(axis=0), 1)
        time = known * (time - (known * time).sum(axis=0) / count)
        spread = np.where(count > 1, (time**2).sum(axis=0), np.nan)
        return [values.sum(axis=0) / count, (time * values).sum(axis=0) / spread]

    def view(self, block: Block) -> Block:
        start, plan = block.arrays["start"][self.comparison], self.cohorts
        is_used = (block.arm[self.comparison] != ABSENT) & (start > 0)
        parts = map(
            partial(self._level_and_trend, block), self.outcomes, self.period_means, strict=True
        )
        y = np.array([values for part in parts for values in part])
        teaches = is_used & (start >= self.period_means.shape[1]) & ~np.isnan(y).any(axis=0)
        wave = np.where(is_used, np.array(plan.waves)[np.searchsorted(plan.starts, start)], -1)
        arm = [np.where(teaches, CONTROL, ABSENT)] + [
            np.select([wave == w, wave > w], [TAKER, CONTROL], ABSENT)
            for w in range(plan.waves[-1])
        ]
        arrays = {"y": np.where(teaches, y, np.nan), "arm": np.array(arm, np.int8)}
        return block.with_arrays(arrays | ({"group": block.key} if self.folds_by_unit else {}))


class PanelFits(ComparisonFits):
    cohorts: Cohorts
    left_out: dict[str, str] = {}
    columns: list[int] = []  # of the models' expansion, which each cell regresses on
    bends: dict[int, list[float]] = {}  # the knots of those along which the trend curves
    has_scores: bool = False  # a line through those same columns would add only its folds' noise
    learning: Learning | None = None
    models: Fits | None = None
    divides_most: str | None = None  # the feature that says most about who began

    def predict(self, block: Block, study: Study) -> dict[str, Array]:
        if not (self.learning and self.models):
            return {}
        z = self.models.shared.profile.expansion.expand(block.x)
        inner = self.learning.study(study)
        folds = block.with_arrays({"group": block.key}) if self.learning.folds_by_unit else block
        folds = folds.with_arrays(
            {"arm": np.zeros((len(inner.comparisons), len(block.key)), np.int8)}
        )
        predicted = predictions.predict(folds, inner, self.models, z)
        arrays, left, waves = (
            {
                "columns": np.vstack(
                    [z[self.columns], *(hinges(z[j], k)[1:] for j, k in self.bends.items())]
                )
            },
            np.ones(len(block.key), np.float32),
            [],
        )
        sizes = np.bincount(self.cohorts.waves, self.cohorts.sizes)
        for wave in range(self.cohorts.waves[-1]):
            usual = np.float32(sizes[wave] / sizes[wave:].sum())
            chance = np.clip(
                predicted.get(Target(wave + 1, "propensity").label, usual), SUREST, 1 - SUREST
            )
            waves.append(left * chance)
            left = left * (1 - chance)
        arrays["waves"] = np.array([*waves, left])
        labels = [target.label for target in self.learning.targets(TRENDS)]
        for i, outcome in enumerate(self.learning.outcomes if self.has_scores else []):
            arrays[f"scores/{outcome}"] = np.array([predicted[labels[2 * i + j]] for j in (1, 0)])
        return {f"{self.comparison}/{name}": array for name, array in arrays.items()}


def _waves(counts: Array) -> list[int]:
    """Those who never began are apart from the rest, if both are many enough."""
    least, waves, held = max(MIN_WAVE, counts[:-1].sum() / MAX_WAVES * 0.7), [0], counts[0]
    for i, count in enumerate(counts[1:], start=1):
        is_full = held >= (MIN_WAVE if i == len(counts) - 1 else least)
        is_new = bool(is_full and counts[i:].sum() >= MIN_WAVE)
        waves.append(waves[-1] + is_new)
        held = count if is_new else held + count
    return waves


def _bends(trainer: Trainer, models: list[TargetFit], columns: Array) -> dict[int, list[float]]:
    """From the trends alone, which are every other model."""
    profile, trends = trainer.profile, models[1::2]

    def find(sample: Sample, _: None) -> dict[int, list[float]]:
        z, y = sample.expanded(profile.expansion.expand), profile.outcomes.target(sample.y)
        left = [y[t.target.outcome] - t.linear.coefficients.mean(axis=0) @ z for t in trends]
        order = columns[np.argsort(-trends[0].use(profile.expansion)[columns], kind="stable")]
        return bent_columns(z, order, np.array(left), MAX_COLUMNS)

    rates = sampling_rates(trainer.study, profile.arm_sizes, ROWS_FOR_BENDS, 0)
    return on_samples(trainer.blocks, trainer.study, rates, {TRENDS: [None]}, find)[0][1]


@dataclass(frozen=True)
class PanelTrainer:
    trainer: Trainer
    setup: Setup
    comparison: int

    def fit(self) -> PanelFits:
        trainer, comparison, n_periods = self.trainer, self.comparison, self.trainer.study.n_periods
        outcomes, is_zero = (
            trainer.study.comparisons[comparison].outcomes,
            self.setup.missing_periods == "zero",
        )

        def count(block: Block) -> tuple[Array, Array, Array]:
            start, is_in = block.arrays["start"][comparison], block.arm[comparison] != ABSENT
            weights = is_in, is_in * (1 if block.weight is None else block.weight)
            values = np.array([history(block, comparison, k, is_zero) for k in outcomes])
            counts = ~np.isnan(values) & (np.arange(n_periods)[:, None] < start)
            by_start = np.array([np.bincount(start, weight, n_periods + 1) for weight in weights])
            return by_start, counts.sum(axis=2), values.sum(axis=2, where=counts)

        (counts, sizes), n_values, sums = trainer.blocks.total(count)
        starts = [*(start for start in range(1, n_periods) if counts[start]), n_periods]
        if (len(starts) - 1) * n_periods > MAX_PERIODS_TIMES_STARTS:
            raise SpecError(
                f"time_column: {n_periods:,} periods times {len(starts) - 1:,} starting dates are"
                f" past the limit of {MAX_PERIODS_TIMES_STARTS:,}. Use weeks or months."
            )
        cohorts = Cohorts(starts=starts, sizes=list(sizes[starts]), waves=_waves(counts[starts]))
        plain = PanelFits(comparison=comparison, targets=[], cohorts=cohorts)
        expansion = trainer.profile.expansion
        if len(starts) < 2 or expansion.width < 2:
            return plain
        units = partial(
            PanelUnits,
            comparison=comparison,
            outcome=outcomes[0],
            plan=cohorts,
            control_group=self.setup.control_group,
            absent_is_zero=is_zero,
        )
        facts = run(trainer.blocks, on(units, survey_features(self.setup, expansion, [0, *starts])))
        plain = plain.model_copy(update={"left_out": facts.left_out})
        if facts.hidden >= set(expansion.source.tolist()):
            return plain
        # Trends are learned over as long a time as leaves enough units that have not begun.
        waiting = np.cumsum(counts[::-1])[::-1]
        until = np.flatnonzero(waiting >= min(waiting[1] / 4, ENOUGH_FOR_TRENDS)).max()
        learning = Learning(
            comparison=comparison,
            outcomes=outcomes,
            cohorts=cohorts,
            absent_is_zero=is_zero,
            period_means=(sums / np.maximum(n_values, 1))[:, : max(until, 2)],
            folds_by_unit=facts.n_clusters < MIN_CLUSTERS_IN_FOLDS,
        )
        return plain.model_copy(update=self._learned(learning, facts))

    def _learned(self, learning: Learning, facts: FeatureFacts) -> dict[str, object]:
        outer, of_clusters = self.trainer, facts.of_clusters
        blocks, study = Viewed(outer.blocks, learning.view), learning.study(outer.study)
        source = outer.profile.expansion.source
        # By such features a model could tell a few clusters apart, and learn their luck.
        hidden = set(source[of_clusters[1:]].tolist()) if learning.folds_by_unit else set()
        trainer = Trainer.of(blocks, study, outer.progress, None).hiding(facts.hidden)
        usable = trainer.profile.expansion.usable(len(study.features), logs=True)
        trainer = trainer.hiding(hidden)
        fitted = trainer.fit(learning.targets, lambda sizes: sizes[CONTROL] >= MIN_CONTROLS)
        reliance = np.zeros((2, len(usable)))
        for fit in fitted:
            reliance[int(fit.comparison != TRENDS)] += sum(one.reliance for one in fit.targets)
        reliance /= np.maximum(reliance[:, 1:].max(axis=1, keepdims=True), 1e-12)
        order = [j for j in np.argsort(-reliance.sum(axis=0), kind="stable") if usable[j] and j]
        room = max(1, facts.n_clusters // CONTROLS_PER_COVARIATE)
        too_many = [j for j in order if of_clusters[j]][room:]
        feature = source[reliance[1, 1:].argmax()]
        tested = np.array([j for j in order if not of_clusters[j]], int)
        of_trends = [one for fit in fitted if fit.comparison == TRENDS for one in fit.targets]
        return {
            "has_scores": any(len(order) > MAX_COLUMNS or any(t.refinements) for t in of_trends),
            "learning": learning,
            "bends": _bends(trainer, of_trends, tested) if of_trends and study.keys.is_auto else {},
            "models": Fits(shared=SharedFits(profile=trainer.profile), comparisons=fitted),
            "columns": [int(j) for j in order if j not in too_many][:MAX_COLUMNS],
            "divides_most": next(c.name for c in self.setup.columns if feature < c.first + c.width),
        }
