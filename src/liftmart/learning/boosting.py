"""Gradient-boosted trees: on top of a linear model where they help, or alone when named."""

from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from scipy.sparse import csr_matrix
from scipy.special import logit

from liftmart.arrays import Array, Stored, StoredArray
from liftmart.learning.trees_library import lightgbm

if TYPE_CHECKING:
    from lightgbm import Booster

MIN_ROWS = 60
MAX_ROUNDS = 500
PATIENCE = 8
FEW_ROUNDS = 4
ROUNDS_THAT_COST_LITTLE = 160
TAKERS_PER_FEATURE = 10
BASE_PARAMS = {"verbose": -1, "num_threads": 1, "deterministic": True, "force_col_wise": True}


@lru_cache(maxsize=4096)
def booster(text: str) -> Booster:
    return lightgbm().Booster(model_str=text)


def _with_index(x: Array, index: Array) -> Array:
    """Trees also split on the linear prediction, which finds curves along it in a few splits."""
    return np.vstack([x, index.astype(np.float32)]).T


@lru_cache(maxsize=4096)
def _columns_split_on(text: str) -> Array:
    return np.flatnonzero(booster(text).feature_importance()).astype(np.int32)


def _sum_of_trees(text: str, x: Array, index: Array) -> Array:
    """LightGBM copies every cell of a dense row, so it gets just those that its trees look at."""
    model, used, size = booster(text), _columns_split_on(text), len(index)
    values = _with_index(x[used[used < len(x)]], index)[:, : len(used)]
    starts = len(used) * np.arange(size + 1)
    rows = csr_matrix((values.ravel(), np.tile(used, size), starts), (size, model.num_feature()))
    return np.asarray(model.predict(rows, raw_score=True, num_threads=1))


def _hinges(index: Array, knots: Array) -> Array:
    return np.vstack([np.ones_like(index), index, np.maximum(index - knots[:, None], 0)])


class Trees(Stored):
    """A prediction: a piecewise-linear function of the linear model's index, plus trees."""

    kind: Literal["trees"] = "trees"
    knots: StoredArray
    bends: StoredArray  # a constant, a slope, and a change of slope at each knot
    text: str | None  # LightGBM's own model format
    losses: list[tuple[float, float | None]] = []  # by round: training, validation

    def predict(self, x: Array, index: Array) -> Array:
        prediction = self.bends @ _hinges(index, self.knots)
        if self.text and len(index):
            prediction += _sum_of_trees(self.text, x, index)
        return np.asarray(prediction)

    def gains(self, n_features: int) -> Array:
        if not self.text:
            return np.zeros(n_features)
        return booster(self.text).feature_importance("gain")[:n_features]


def row_losses(prediction: Array, values: Array, classifies: bool) -> Array:
    if classifies:
        return np.asarray(np.logaddexp(0, prediction) - values * prediction)
    return np.asarray(0.5 * (prediction - values) ** 2)


def _clearly_lower(losses: Array, rival: Array) -> bool:
    """Early stopping always finds some gain in noise, so ask for more than one standard error."""
    gain = rival - losses
    return bool(gain.sum() > np.sqrt(len(gain)) * gain.std())


def _constant(values: Array, classifies: bool, weights: Array | None) -> float:
    mean, size = np.average(values, weights=weights), len(values)
    return float(logit((mean * size + 0.5) / (size + 1)) if classifies else mean)


@dataclass
class _Boosting:
    """One training set, binned once, on which trees grow from different starting points."""

    rows: Array
    values: Array
    validates: Array
    classifies: bool
    weights: Array | None

    def losses(self, prediction: Array) -> Array:
        """Of the validation rows, from their predictions."""
        losses = row_losses(prediction, self.values[self.validates], self.classifies)
        if self.weights is None:
            return losses
        return np.asarray(
            losses * self.weights[self.validates] / self.weights[self.validates].mean()
        )

    def __post_init__(self) -> None:
        informative = (
            int(min(self.values.sum(), (1 - self.values).sum()) * 4)
            if self.classifies
            else len(self.values)
        )
        self.params = BASE_PARAMS | {
            "objective": "binary" if self.classifies else "regression",
            "learning_rate": 0.2,
            "num_leaves": int(np.clip(np.sqrt(informative) / 6, 4, 31)),
            "min_data_in_leaf": int(np.clip(len(self.values) / 40, 5, 30)),
            "min_sum_hessian_in_leaf": 2.0,
            "lambda_l2": 3.0,
            "bin_construct_sample_cnt": 6_000,
            "max_bin": 255 if self.rows.shape[1] <= 64 else 63,
            "feature_fraction": float(np.clip(60 / self.rows.shape[1], 0.3, 1.0)),
        }
        self.everyone = lightgbm().Dataset(
            self.rows, self.values, weight=self.weights, params=self.params
        )
        self.everyone.construct()
        self.train, self.valid = (
            self.everyone.subset(np.flatnonzero(rows).tolist()).construct()
            for rows in (~self.validates, self.validates)
        )

    def validate(self, start: Array) -> tuple[int, Array, list[tuple[float, float | None]]]:
        """The best number of rounds, the validation losses there, and the loss by round."""
        self.train.set_init_score(start[~self.validates])
        self.valid.set_init_score(start[self.validates])
        booster = lightgbm().Booster(self.params, self.train).add_valid(self.valid, "validation")
        prediction = start[self.validates]
        half = 1.0 if self.classifies else 0.5
        best, least = 0, self.losses(prediction).mean()
        losses: list[tuple[float, float | None]] = []
        while len(losses) < min(MAX_ROUNDS, best + PATIENCE) and not booster.update():
            loss = half * booster.eval_valid()[0][2]
            losses.append((half * booster.eval_train()[0][2], loss))
            if loss < least:
                best, least = len(losses), loss
        if best:
            rows = np.compress(self.validates, self.rows.T, axis=1).T
            prediction = prediction + booster.predict(
                rows, num_iteration=best, raw_score=True, num_threads=1
            )
        return best, self.losses(prediction), losses

    def grow(self, start: Array, rounds: int) -> str | None:
        """Trees from all the rows, which support more rounds than the validated part did."""
        if not rounds:
            return None
        booster = lightgbm().Booster(self.params, self.everyone.set_init_score(start))
        for _ in range(rounds):
            booster.update()
        return booster.model_to_string()


def _final_rounds(best: int, values: Array, columns: int, classifies: bool) -> int:
    """Stopping early shrinks a fit towards its start, and what is shrunk away is confounding."""
    # With few takers for its features, an overfitted propensity wastes most of the controls.
    is_thin = classifies and min(values.sum(), (1 - values).sum()) < TAKERS_PER_FEATURE * columns
    closely = min(4 * best, ROUNDS_THAT_COST_LITTLE) if not is_thin else 0
    return max(2 * best, closely)


def refine(
    x: Array,
    values: Array,
    index: Array,
    validates: Array,
    classifies: bool,
    shift: float = 0.0,
    weights: Array | None = None,
) -> Trees | None:
    """What improves on the linear index, or None if it is enough.

    `shift` is how much sampling raised the log odds; the model that is returned undoes it.
    """
    trains = ~validates
    if (
        len(values) < MIN_ROWS
        or min(trains.sum(), validates.sum()) < 8
        or np.ptp(values[trains]) == 0
    ):
        return None
    knots, bends = np.zeros(0), np.array([0.0, 1.0])
    boosting = _Boosting(_with_index(x, index), values, validates, classifies, weights)
    linear = least = boosting.losses(index[validates] + shift)
    if not classifies:
        corners = np.quantile(index, [0.25, 0.5, 0.75, 0.92])
        root = 1 if weights is None else np.sqrt(weights)
        basis, wanted = _hinges(index, corners) * root, values * root
        trial = np.linalg.lstsq(basis[:, trains].T, wanted[trains])[0]
        bent = boosting.losses(trial @ _hinges(index[validates], corners))
        if _clearly_lower(bent, linear):
            knots, bends, least = corners, np.linalg.lstsq(basis.T, wanted)[0], bent
    start = bends @ _hinges(index, knots) + shift
    rounds, boosted, losses = boosting.validate(start)
    if rounds < FEW_ROUNDS and not _clearly_lower(boosted, least):
        return Trees(knots=knots, bends=bends, text=None, losses=losses) if len(knots) else None
    constant = np.full(len(values), _constant(values, classifies, weights))
    fresh_rounds, fresh, fresh_losses = boosting.validate(constant)
    # The linear model saw the validation rows, which flatters it, so a tie goes to the constant.
    if not _clearly_lower(boosted, fresh):
        knots, bends = np.zeros(0), np.array([constant[0] - shift, 0.0])
        start, rounds, losses = constant, fresh_rounds, fresh_losses
    rounds = _final_rounds(rounds, values, len(x) + 1, classifies)
    return Trees(knots=knots, bends=bends, text=boosting.grow(start, rounds), losses=losses)


def improve(
    x: Array, values: Array, index: Array, validates: Array, weights: Array
) -> Trees | None:
    """Trees on top of a regression's index, only if they are clearly better than it."""
    if min(validates.sum(), (~validates).sum()) < MIN_ROWS:
        return None
    boosting = _Boosting(_with_index(x, index), values, validates, False, weights)
    rounds, boosted, losses = boosting.validate(index)
    if rounds < FEW_ROUNDS or not _clearly_lower(boosted, boosting.losses(index[validates])):
        return None
    text = boosting.grow(index, rounds)
    return Trees(knots=np.zeros(0), bends=np.array([0.0, 1.0]), text=text, losses=losses)


def fit_lightgbm(
    params: dict[str, Any],
    x: Array,
    values: Array,
    classifies: bool,
    shift: float,
    weights: Array | None,
) -> Trees:
    """LightGBM with exactly the spec's hyperparameters and otherwise its own defaults."""
    constant = _constant(values, classifies, weights)
    settings = BASE_PARAMS | params | {"objective": "binary" if classifies else "regression"}
    rounds = int(settings.pop("n_estimators", 100))
    data = lightgbm().Dataset(
        x.T, values, weight=weights, init_score=np.full(len(values), constant)
    )
    history: dict[str, Any] = {}
    record = lightgbm().record_evaluation(history)
    booster = lightgbm().train(settings, data, rounds, valid_sets=[data], callbacks=[record])
    (losses,) = history["training"].values()
    return Trees(
        knots=np.zeros(0),
        bends=np.array([constant - shift, 0.0]),
        text=booster.model_to_string(),
        losses=[(loss if classifies else loss / 2, None) for loss in losses],
    )
