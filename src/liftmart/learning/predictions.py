"""Out-of-fold predictions for one block.

Each repeat of the split predicts a customer from the two folds that they are not in. The
repeats are then averaged, which removes the luck of one split from both models.
"""

from collections.abc import Mapping

import numpy as np
from scipy.special import expit, logit

from liftmart.arrays import Array
from liftmart.learning.boosting import Trees
from liftmart.learning.clusters import closeness
from liftmart.learning.codes import code_keys
from liftmart.learning.models import ComparisonFits, Fits, SklearnModel, SparkModel, refined
from liftmart.learning.targets import Target
from liftmart.passes.block import Block, code_label, held_out
from liftmart.passes.study import FOLDS, Study

BATCH_COMPARISONS = 32
CHANCES = 1e-4, 0.8  # past this there are too few controls to see how an effect goes on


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
    return np.array([target.linear.coefficients for target in fit.targets])


def _inputs(baseline: Array, chance: Array | None) -> Array:
    odds = [] if chance is None else [logit(np.clip(chance, *CHANCES))]
    return np.array([baseline, *odds], np.float32)


def effect_inputs(arrays: Mapping[str, Array], fit: ComparisonFits, outcome: int) -> Array:
    """What a model of effects sees beside the features: m0, and any learned log odds."""
    chance = next((arrays[t.target.label] for t in fit.targets if t.target.is_propensity), None)
    return _inputs(arrays[Target(fit.comparison, "control_outcome", outcome).label], chance)


def _predict_comparison(
    block: Block, study: Study, fits: Fits, fit: ComparisonFits, z: Array, held: Array, index: Array
) -> dict[str, Array]:
    members = block.predicted(study, fit.comparison)
    linear = np.compress(members, index, axis=2)
    final, in_spark = linear.copy(), {}
    scores = np.zeros((len(fit.scores), fit.score_repeats, linear.shape[2]), np.float32)
    positions = {target_fit.target[1:3]: i for i, target_fit in enumerate(fit.targets)}
    for split in range(study.n_splits):
        models = [target_fit.refinements[split] for target_fit in fit.targets]
        scored = fit.scores if split < FOLDS * fit.score_repeats else []
        if not (any(models) or scored):
            continue
        trees = [score_fit.trees[split] for score_fit in scored]
        reads_features = any(not isinstance(m, Trees) or m.text for m in models + trees if m)
        visible = study.n_visible(fit.comparison) if reads_features else 0
        repeat, rows, chosen = split // FOLDS, held[split, members], held[split] & members
        x = np.compress(chosen, block.x[:visible], axis=1)
        reads_columns = scored or any(isinstance(m, SklearnModel) for m in models)
        columns = np.compress(chosen, z, axis=1) if reads_columns else x
        for i, model in enumerate(models):
            final[i, repeat, rows] = refined(model, x, columns, linear[i, repeat, rows])
            if isinstance(model, SparkModel):
                raw = block.arrays.get(spark_label(fit.targets[i].target.label, split))
                in_spark[i, split] = None if raw is None else model.finish(raw)
        odds = positions.get(("propensity", 0))
        for i, score_fit in enumerate(scored):
            baseline = final[positions["control_outcome", score_fit.outcome], repeat, rows]
            if fit.of("control_outcome", score_fit.outcome).target.is_rate:
                baseline = expit(baseline)
            more = _inputs(baseline, None if odds is None else expit(final[odds, repeat, rows]))
            scores[i, repeat, rows] = score_fit.predict(split, x, columns, more)[0]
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
    for score_fit, by_repeat in zip(fit.scores, scores, strict=True):
        arrays[f"{fit.comparison}/score/{score_fit.outcome}"] = by_repeat
        if score_fit.noise:
            visible = study.n_visible(fit.comparison) if score_fit.trees[-1] else 0
            x, columns = (a if members.all() else a[:, members] for a in (block.x[:visible], z))
            more = effect_inputs(arrays, fit, score_fit.outcome)
            whole = [*score_fit.predict(-1, x, columns, more), score_fit.noise.at(more[0])]
            arrays[f"{fit.comparison}/effect/{score_fit.outcome}"] = np.array(whole, np.float32)
    return arrays
