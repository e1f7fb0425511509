"""How well the propensity and control-outcome models fit, and what they rely on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from liftmart.arrays import Array
from liftmart.findings import Finding, Row
from liftmart.learning.boosting import Trees, row_losses
from liftmart.learning.models import Fits, SparkMl, TargetFit, refined
from liftmart.learning.profile import Profile
from liftmart.learning.refining import learning_rows, on_driver
from liftmart.passes.samples import Sample, on_samples, sampling_rates
from liftmart.passes.steps import Blocks
from liftmart.passes.study import FOLDS, Study

SAMPLE_PER_ARM = 10_000
LISTED_COEFFICIENTS = 30
PERMUTED_FEATURES = 20
PERMUTED_CELLS = 200_000


@dataclass(frozen=True)
class _Reviewer:
    """Measures the first repeat's three models on a sample, weighted back to the whole."""

    study: Study
    profile: Profile
    spark_ml: SparkMl | None = None

    def _predict(self, fit: TargetFit, split: int, x: Array, z: Array) -> Array:
        visible = x[: self.study.n_visible(fit.target.comparison)]
        index = fit.linear.coefficients[split] @ z
        return refined(fit.refinements[split], visible, z, index, self.spark_ml)

    def __call__(self, sample: Sample, fit: TargetFit) -> dict[str, list[Row]]:
        target, outcomes = fit.target, self.profile.outcomes
        rows = learning_rows(sample, target)
        x, z = sample.x[:, rows], sample.expanded(self.profile.expansion.expand)[:, rows]
        held, weight = sample.held_out[:FOLDS, rows], sample.weight[rows]
        scale = 1.0 if target.classifies else outcomes.scale[target.outcome]
        values = target.values(sample.took, (sample.y - outcomes.centre[:, None]) / scale)[rows]
        predictions = np.array([self._predict(fit, split, x, z) for split in range(FOLDS)])
        metrics = []
        for name, chosen in (("in_sample", ~held), ("out_of_sample", held)):
            columns = np.nonzero(chosen)[1]
            found = _metrics(
                predictions[chosen], values[columns], weight[columns], target.classifies, scale
            )
            if target.is_rate:
                rates = expit(predictions[chosen])
                found |= _metrics(rates, values[columns], weight[columns], False, scale)
            metrics.append({"sample": name, "n_rows": len(values)} | found)
        test = np.flatnonzero(held[0])[: max(500, PERMUTED_CELLS // max(len(x), 1))]
        importance = self._importance(fit, x[:, test], z[:, test], values[test], weight[test])
        return {"model_fit": metrics, "importance": importance}

    def _importance(
        self, fit: TargetFit, x: Array, z: Array, values: Array, weight: Array
    ) -> list[Row]:
        """The rise in held-out loss when each feature that the model leans on is shuffled."""
        expansion, visible = self.profile.expansion, self.study.n_visible(fit.target.comparison)
        if not len(values) or not visible:
            return []
        reliance = np.bincount(expansion.source, np.abs(fit.linear.coefficients[0, 1:]), len(x))[
            :visible
        ]
        reliance = reliance / max(reliance.max(), 1e-12)
        if isinstance(trees := fit.refinements[0], Trees):
            gains = np.sqrt(trees.gains(visible))
            reliance += gains / max(gains.max(), 1e-12)
        features = np.argsort(-reliance, kind="stable")[:PERMUTED_FEATURES]
        order = np.random.default_rng(0).permutation(len(values))
        xs, zs = (np.repeat(a[:, None], len(features) + 1, axis=1) for a in (x, z))
        for copy, feature in enumerate(features, start=1):
            columns = 1 + np.flatnonzero(expansion.source == feature)
            xs[feature, copy], zs[columns, copy] = x[feature, order], z[columns][:, order]
        prediction = self._predict(fit, 0, xs.reshape(len(x), -1), zs.reshape(len(z), -1))
        losses = (
            row_losses(prediction.reshape(-1, len(values)), values, fit.target.classifies) @ weight
        )
        return [
            {
                "feature": self.study.features[feature],
                "loss_increase": loss / max(losses[0], 1e-300) - 1,
            }
            for feature, loss in zip(features, losses[1:], strict=True)
        ]


def _metrics(
    prediction: Array, values: Array, weight: Array, classifies: bool, scale: float
) -> Row:
    from sklearn.metrics import r2_score, roc_auc_score

    if len(values) < 2 or np.ptp(values) == 0:
        return {}
    if classifies:
        return {
            "auc": roc_auc_score(values, expit(prediction), sample_weight=weight),
            "log_loss": np.average(row_losses(prediction, values, True), weights=weight),
        }
    return {
        "r_squared": r2_score(values, prediction, sample_weight=weight),
        "rmse": scale * np.sqrt(np.average((prediction - values) ** 2, weights=weight)),
    }


def _training_record(study: Study, profile: Profile, fit: TargetFit) -> dict[str, list[Row]]:
    """Losses are log loss, or mean squared error in the outcome's own units."""
    target, linear = fit.target, fit.linear
    scale = 1.0 if target.classifies else profile.outcomes.scale[target.outcome]
    unit = 1.0 if target.classifies else 2 * scale**2
    coefficients, names = (
        scale * linear.coefficients[:, 1:].mean(axis=0),
        profile.expansion.names(study.features),
    )
    search = [
        {
            "learner": "linear",
            "penalty": penalty,
            "held_out_loss": unit * loss,
            "is_chosen": penalty == linear.penalty,
        }
        for penalty, loss in linear.curve
    ]
    best = min(fit.grid, key=lambda point: point[1], default=None)
    search += [
        {
            "learner": target.learner(study).algorithm,
            "hyperparams": point[0],
            "held_out_loss": unit * point[1],
            "is_chosen": point == best,
        }
        for point in fit.grid
    ]
    trees = next((model for model in fit.refinements if isinstance(model, Trees)), None)
    histories: dict[str, Sequence[tuple[float, float | None]]] = {
        "linear": linear.losses,
        "trees": trees.losses if trees else [],
    }
    return {
        "penalty_search": search,
        "coefficients": [
            {"feature": names[j], "coefficient": coefficients[j]}
            for j in np.argsort(-np.abs(coefficients))[:LISTED_COEFFICIENTS]
            if coefficients[j]
        ],
        "training_loss": [
            {
                "learner": name,
                "iteration": i,
                "training_loss": unit * train,
                "held_out_loss": held and unit * held,
            }
            for name, losses in histories.items()
            for i, (train, held) in enumerate(losses, start=1)
        ],
    }


def review_models(
    blocks: Blocks, study: Study, fits: Fits, spark_ml: SparkMl | None = None
) -> Iterator[Finding]:
    profile = fits.shared.profile
    in_tasks: dict[int, list[TargetFit]] = {}
    in_spark: dict[int, list[TargetFit]] = {}
    for comparison in fits.comparisons:
        for fit in comparison.targets:
            if (
                study.comparisons[comparison.comparison].headline
                and fit.target.stage != "pooled_outcome"
                and not study.outcomes[fit.target.outcome].ratio_part
            ):
                (in_spark if fit.runs_in_spark else in_tasks).setdefault(
                    comparison.comparison, []
                ).append(fit)
    rates = sampling_rates(study, profile.arm_sizes, SAMPLE_PER_ARM, SAMPLE_PER_ARM)
    reviews = on_samples(blocks, study, rates, in_tasks, _Reviewer(study, profile))
    reviews += on_driver(blocks, study, rates, in_spark, _Reviewer(study, profile, spark_ml))
    for fit, tables in reviews:
        target = fit.target
        comparison_of = study.comparisons[target.comparison]
        about = {
            "algorithm": target.learner(study).algorithm,
            "converged": fit.linear.converged,
            "share_refined": np.mean([model is not None for model in fit.refinements]),
        }
        tables["model_fit"] = [row | about for row in tables["model_fit"]]
        outcome = (
            study.label_of(target.comparison)
            if target.is_propensity
            else study.outcomes[target.outcome].name
        )
        for kind, rows in (tables | _training_record(study, profile, fit)).items():
            for row in rows:
                yield Finding(kind, comparison_of.action, outcome, {"model": target.stage} | row)
