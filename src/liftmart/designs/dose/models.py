"""What is learned for a dose: the dose and the outcome that each customer's features predict."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from liftmart.arrays import Array
from liftmart.learning import anchors, predictions
from liftmart.learning.bends import bent_columns
from liftmart.learning.fitting import Trainer
from liftmart.learning.models import ComparisonFits, Fits, SharedFits
from liftmart.learning.profile import OUTCOME_CAP_FACTOR
from liftmart.learning.readings import SETTLED_COLUMNS, reading
from liftmart.learning.suspects import Reading
from liftmart.learning.targets import Target, usable_outcomes
from liftmart.passes.block import TAKER, Block
from liftmart.passes.samples import Sample, on_samples, sampling_rates
from liftmart.passes.steps import Viewed
from liftmart.passes.study import Study

MIN_ROWS = 20
SAMPLED_ROWS = 20_000
ROWS_PER_COLUMN = 20
MAX_HINGES = 80


class DoseFits(ComparisonFits):
    """All by outcome."""

    slopes: dict[int, float] = {}  # rough ones, taken off the outcome before it is learned
    products: dict[int, list[anchors.Anchor]] = {}  # that both models missed
    bends: dict[int, dict[int, list[float]]] = {}  # the knots of each column that has a curve
    readings: dict[int, Reading] = {}

    @property
    def columns(self) -> set[anchors.Anchor]:
        bent_ones = {(0, j) for bent in self.bends.values() for j in bent}
        return bent_ones.union(*self.products.values())

    def n_controls(self, outcome: int) -> int:
        hinges = sum(len(knots) + 1 for knots in self.bends.get(outcome, {}).values())
        return hinges + len(self.products.get(outcome, []))


def model_of(comparison: int, outcome: int) -> Target:
    """Everyone who has a dose is a taker."""
    return Target(comparison, "taker_outcome", outcome)


def dose_of(study: Study, comparison: int) -> int:
    """Its place among the outcomes."""
    return study.comparisons[comparison].outcomes[-1]


def has_enough(arm_sizes: Array) -> bool:
    return bool(arm_sizes[TAKER] >= MIN_ROWS)


@dataclass(frozen=True)
class _Looker:
    """Works on a bounded sample, in the models' units."""

    study: Study
    shared: SharedFits

    def _seen(self, sample: Sample, fit: ComparisonFits) -> tuple[Array, Array, dict[int, Array]]:
        study, profile = self.study, self.shared.profile
        arm = np.ones((len(study.comparisons), len(sample.took)), np.int8)
        block, z = (
            Block(0, {"x": sample.x, "group": sample.group, "arm": arm}),
            sample.expanded(profile.expansion.expand),
        )
        predicted = predictions.predict(
            block, study, Fits(shared=self.shared, comparisons=[fit]), z
        )
        by_outcome = {one.target.outcome: predicted[one.target.label] for one in fit.targets}
        return z, profile.outcomes.target(sample.y), by_outcome

    def slopes(self, sample: Sample, fit: ComparisonFits) -> dict[int, float]:
        (z, y, predicted), dose = self._seen(sample, fit), dose_of(self.study, fit.comparison)
        usable = self.shared.profile.expansion.usable(self.study.n_visible(fit.comparison), True)
        most = [j for j in np.argsort(-fit.targets[0].reliance) if usable[j] and j]
        most = most[: min(SETTLED_COLUMNS, z.shape[1] // ROWS_PER_COLUMN)]
        known = np.vstack([y[dose], predicted[dose], z[[0, *most]]]).astype(float)
        slopes = np.linalg.lstsq(known @ known.T, known @ y.T, 1e-9)[0][0]
        return {k: float(slopes[k]) for k in usable_outcomes(self.study, fit.comparison)[:-1]}

    def second_look(self, sample: Sample, fit: DoseFits) -> DoseFits:
        study, profile = self.study, self.shared.profile
        (z, y, predicted), dose = self._seen(sample, fit), dose_of(study, fit.comparison)
        of_dose, products, readings = fit.of("taker_outcome", dose), {}, {}
        tame = np.flatnonzero(profile.expansion.usable_for_odds(study.n_visible(fit.comparison)))[
            1:
        ]
        paired = anchors.product_columns(tame, of_dose.reliance, z)
        centred = z[paired] - z[paired].mean(axis=1, keepdims=True)

        def residuals(outcome: int, values: Array) -> Array:
            """From the final model, and from the linear one."""
            linear = fit.of("taker_outcome", outcome).linear.coefficients.mean(axis=0) @ z
            return np.asarray(values - np.array([predicted[outcome], linear]))

        surprise, bends = residuals(dose, y[dose]), {}
        of_action = anchors.pair_scores(centred, surprise) if fit.slopes else np.zeros(0)
        for k in usable_outcomes(study, fit.comparison)[:-1]:
            if k in fit.slopes:
                left, size = residuals(k, y[k] - fit.slopes[k] * y[dose]), z.shape[1]
                of_outcome = anchors.pair_scores(centred, left)
                products[k] = anchors.missed_products(of_outcome, of_action, paired, size)
                used = sum(m.use(profile.expansion) for m in (of_dose, fit.of("taker_outcome", k)))
                order, room = (
                    tame[np.argsort(-np.asarray(used)[tame])],
                    min(size // ROWS_PER_COLUMN, MAX_HINGES),
                )
                bends[k] = bent_columns(z, order, np.array([surprise[1], left[1]]), room)
            if k in profile.suspects:
                models = of_dose, fit.of("taker_outcome", k)
                found = reading(study, profile, models, z, y[dose], y[k])
                shift = found.shift / profile.outcomes.scale[dose]
                readings[k] = found.model_copy(update={"shift": shift})
        return fit.model_copy(update={"products": products, "bends": bends, "readings": readings})


def _less_the_dose(shifts: list[tuple[int, int, float, float]], block: Block) -> Block:
    y = block.y.copy()
    for outcome, dose, slope, centre in shifts:
        y[outcome] -= slope * np.nan_to_num(block.y[dose] - centre)
    return block.with_arrays({"y": y})


def _fit_outcomes(
    trainer: Trainer, dose: int, shifts: list[tuple[int, int, float, float]]
) -> list[ComparisonFits]:
    def targets(c: int) -> list[Target]:
        *outcomes, own = usable_outcomes(trainer.study, c)
        return [model_of(c, k) for k in outcomes if own == dose]

    blocks = Viewed(trainer.blocks, partial(_less_the_dose, shifts))
    return replace(trainer, blocks=blocks).fit(targets, has_enough)


def fit_doses(trainer: Trainer) -> Fits:
    """With `auto`, the outcome's model learns what is left after the dose's rough effect.

    It need not learn the dose's model over again, whose errors would shrink a strong slope.
    """
    study, scale = trainer.study, trainer.profile.outcomes
    reach = np.full(len(scale.low), float(OUTCOME_CAP_FACTOR))
    wide = scale.model_copy(update={"low": -reach, "high": reach})
    trainer = replace(trainer, profile=trainer.profile.model_copy(update={"outcomes": wide}))
    shared = SharedFits(profile=trainer.profile)
    looker, rates = (
        _Looker(study, shared),
        sampling_rates(study, shared.profile.arm_sizes, 0, SAMPLED_ROWS),
    )
    of_doses = trainer.fit(lambda c: [model_of(c, dose_of(study, c))], has_enough)
    jobs = {fit.comparison: [fit] for fit in of_doses if study.keys.is_auto}
    slopes = {
        fit.comparison: found
        for fit, found in on_samples(trainer.blocks, study, rates, jobs, looker.slopes)
    }
    shifts = [
        (k, dose, slope * scale.scale[k] / scale.scale[dose], scale.centre[dose])
        for c, found in slopes.items()
        for dose in [dose_of(study, c)]
        for k, slope in found.items()
    ]
    of_outcomes = [
        fit
        for dose in dict.fromkeys(dose_of(study, fit.comparison) for fit in of_doses)
        for fit in _fit_outcomes(trainer, dose, [shift for shift in shifts if shift[1] == dose])
    ]
    doses = {fit.comparison: fit.targets for fit in of_doses}
    fitted = {
        c: [DoseFits(comparison=c, targets=[*fit.targets, *doses[c]], slopes=slopes.get(c, {}))]
        for fit in of_outcomes
        for c in [fit.comparison]
    }
    looked = on_samples(trainer.blocks, study, rates, fitted, looker.second_look)
    return Fits(shared=shared, comparisons=[fit for _, fit in looked])
