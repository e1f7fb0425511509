"""Out-of-fold predictions for one block.

Each repeat of the split predicts a customer from the two folds that they are not in. The
repeats are then averaged, which removes the luck of one split from both models.
"""

import numpy as np
from scipy.special import expit

from liftmart.arrays import Array
from liftmart.learning.boosting import Trees
from liftmart.learning.clusters import closeness
from liftmart.learning.codes import code_keys
from liftmart.learning.effect_scores import score
from liftmart.learning.models import ComparisonFits, Fits, SklearnModel, SparkModel, refined
from liftmart.passes.block import Block, code_label, held_out
from liftmart.passes.study import FOLDS, Study

BATCH_COMPARISONS = 32


def spark_label(label: str, split: int) -> str:
    """Names a Spark ML model's raw predictions for a split's held-out members."""
    return f"{label}/spark/{split}"


def predict(block: Block, study: Study, fits: Fits, z: Array | None = None) -> dict[str, Array]:
    """Arrays by name. A comparison's arrays cover whom it predicts, in the block's order."""
    z = fits.shared.profile.expansion.expand(block.x) if z is None else z
    held = held_out(block.group, study)
    arrays: dict[str, Array] = {}
    if basis := fits.shared.clusters:
        points = basis.projection @ z
        arrays = {
            f"closeness/{k}": closeness(points, centres) for k, centres in basis.centres.items()
        }
    packed = [code.name for code in study.codes]
    for code in fits.shared.profile.codes:
        if code.is_number and code.name not in packed:
            arrays[code_label(code.name)] = code_keys(block.x[code.first])
    for first in range(0, len(fits.comparisons), BATCH_COMPARISONS):
        batch = fits.comparisons[first : first + BATCH_COMPARISONS]
        weights = [_linear_weights(fit) for fit in batch]
        stacked = np.concatenate(weights)
        index = np.zeros((len(stacked), study.repeats, z.shape[1]), np.float32)
        for split, rows in enumerate(held):
            index[:, split // FOLDS, rows] = stacked[:, split] @ np.compress(rows, z, axis=1)
        parts = np.split(index, np.cumsum([len(w) for w in weights[:-1]]))
        for fit, part in zip(batch, parts, strict=True):
            arrays |= _predict_comparison(block, study, fits, fit, z, held, part)
    return arrays


def _linear_weights(fit: ComparisonFits) -> Array:
    return np.array(
        [target.linear.coefficients for target in fit.targets]
        + [score_fit.coefficients[:, :-1] for score_fit in fit.scores]
    )


def _predict_comparison(
    block: Block, study: Study, fits: Fits, fit: ComparisonFits, z: Array, held: Array, index: Array
) -> dict[str, Array]:
    members = block.predicted(study, fit.comparison)
    linear = np.compress(members, index, axis=2)
    final, in_spark = linear.copy(), {}
    positions = {target_fit.target[1:3]: i for i, target_fit in enumerate(fit.targets)}
    for split in range(study.n_splits):
        models = [target_fit.refinements[split] for target_fit in fit.targets]
        if not (any(models) or fit.scores):
            continue
        trees = [score_fit.trees[split] for score_fit in fit.scores]
        reads_features = any(not isinstance(m, Trees) or m.text for m in models + trees if m)
        visible = study.n_visible(fit.comparison) if reads_features else 0
        repeat, rows, chosen = split // FOLDS, held[split, members], held[split] & members
        x = np.compress(chosen, block.x[:visible], axis=1)
        columns = z[:, chosen] if any(isinstance(m, SklearnModel) for m in models) else x
        for i, model in enumerate(models):
            final[i, repeat, rows] = refined(model, x, columns, linear[i, repeat, rows])
            if isinstance(model, SparkModel):
                raw = block.arrays.get(spark_label(fit.targets[i].target.label, split))
                in_spark[i, split] = None if raw is None else model.finish(raw)
        for i, score_fit in enumerate(fit.scores, start=len(models)):
            baseline = final[positions["control_outcome", score_fit.outcome], repeat, rows]
            if fit.of("control_outcome", score_fit.outcome).target.is_rate:
                baseline = expit(baseline)
            final[i, repeat, rows] = score(score_fit, split, x, linear[i, repeat, rows], baseline)
    # Scores rest on the linear m0 when Spark ML fits the outcome, so these go in only now.
    for (i, split), values in in_spark.items():
        if values is not None:
            final[i, split // FOLDS, held[split, members]] = values

    arrays = {}
    outcomes = fits.shared.profile.outcomes
    for i, target_fit in enumerate(fit.targets):
        target = target_fit.target
        bounds = outcomes.low[target.outcome], outcomes.high[target.outcome]
        indexes = {target.label: final[i]}
        if target.is_propensity and target.family(study) == "auto" and any(target_fit.refinements):
            indexes[f"{target.label}/linear"] = linear[i]
        for label, by_repeat in indexes.items():
            values = expit(by_repeat) if target.classifies else np.clip(by_repeat, *bounds)
            arrays[label] = values.mean(axis=0, dtype=np.float32)
    for i, score_fit in enumerate(fit.scores, start=len(fit.targets)):
        arrays[f"{fit.comparison}/score/{score_fit.outcome}"] = final[i]
    return arrays
