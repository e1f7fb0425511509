"""Logistic regression, a fusion of one for each family, and boosted trees, on one training set."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import log_softmax

from liftmart.arrays import Array
from liftmart.attributes.models import Boosted, Linear
from liftmart.attributes.vocabulary import Examples, Limits
from liftmart.learning import trees_library
from liftmart.learning.boosting import BASE_PARAMS

PENALTIES = (300.0, 75.0, 20.0, 5.0, 1.0, 0.25)
TREE_COLUMNS = 2_000
MAX_ROUNDS, PATIENCE = 400, 15


@dataclass(frozen=True)
class Training:
    """Settings are tuned on the rows that validate, with tokens selected on the others."""

    examples: Examples
    validates: Array
    limits: Limits
    families: list[int]

    @cached_property
    def inner(self) -> Examples:
        return self.examples.rows(~self.validates)

    @cached_property
    def validation(self) -> Examples:
        return self.examples.rows(self.validates)

    def named(self, columns: Array) -> dict[str, Any]:
        return {"family": self.examples.family[columns], "token": self.examples.token[columns]}


def log_loss(logits: Array, y: Array) -> float:
    return float(-log_softmax(logits, axis=1)[np.arange(len(y)), y].sum())


def _regress(x: Any, y: Array, n_values: int, penalty: float, start: Array | None = None) -> Array:
    """(1 + columns, values), the bias first: minimises log loss + penalty / 2 * |weights|^2."""
    rows, wanted = np.arange(len(y)), np.eye(n_values, dtype=np.float32)[y]
    shares = (wanted.sum(axis=0) + 0.5) / (len(y) + n_values / 2)
    if start is None:
        start = np.vstack([np.log(shares), np.zeros((x.shape[1], n_values))])
    penalties = np.concatenate([[1e-3], np.full(x.shape[1], penalty)])[:, None]
    # Common tokens are far stiffer than rare ones, so the search runs on rescaled weights.
    mass = np.concatenate([[len(y)], (x * x).sum(axis=0)])[:, None]
    unit = 1 / np.sqrt(0.2 * mass + penalties)

    def objective(flat: Array) -> tuple[float, Array]:
        weights = flat.reshape(-1, n_values) * unit
        logits = np.ascontiguousarray((x @ weights[1:].astype(np.float32) + weights[0]).T)
        logs = log_softmax(logits, axis=0)
        error = np.exp(logs, dtype=np.float32).T - wanted
        slope = np.vstack([error.sum(axis=0), x.T @ error]) + penalties * weights
        return -logs[y, rows].sum() + (penalties * weights**2).sum() / 2, (slope * unit).ravel()

    options = {"maxiter": 100, "ftol": 1e-5, "maxcor": 5}
    found = minimize(
        objective, (start / unit).ravel(), method="L-BFGS-B", jac=True, options=options
    )
    return np.asarray(found.x.reshape(-1, n_values) * unit)


@dataclass(frozen=True)
class _Tuned:
    columns: Array
    weights: Array  # as _regress gives them, from all the training rows
    validation_logits: Array  # from the inner rows alone


def _tune(training: Training, families: list[int]) -> _Tuned:
    """How many tokens to keep and how hard to penalise, each until the loss stops falling."""
    inner, validation, everyone = training.inner, training.validation, training.examples
    ranked, trials = inner.ranked_columns(training.limits, families), []
    for count in dict.fromkeys(max(min(30, len(ranked)), len(ranked) // k) for k in (1, 5, 25)):
        columns = np.sort(ranked[:count])
        x, held, weights, least = inner.x[:, columns], validation.x[:, columns], None, np.inf
        for penalty in PENALTIES:
            weights = _regress(x, inner.y, inner.n_values, penalty, weights)
            logits = held @ weights[1:] + weights[0]
            if (loss := log_loss(logits, validation.y)) >= least:
                break
            least = loss
            trials.append((loss, count, penalty, logits))
    _, count, penalty, logits = min(trials, key=lambda trial: trial[0])
    kept = everyone.ranked_columns(training.limits, families)
    columns = np.sort(kept if count == len(ranked) else kept[:count])
    weights = _regress(everyone.x[:, columns], everyone.y, everyone.n_values, penalty)
    return _Tuned(columns, weights, logits)


def _stacked(training: Training, parts: list[_Tuned]) -> Linear:
    """Weighs the parts' logits on the validation rows. A sum of linear models is one."""
    n_values = training.examples.n_values
    centred = np.eye(n_values) - 1 / n_values
    logits = np.hstack([part.validation_logits @ centred for part in parts])
    mixing = _regress(logits, training.validation.y, n_values, 1.0)
    mixed = [
        part.weights @ centred @ mix
        for part, mix in zip(parts, np.split(mixing[1:], len(parts)), strict=True)
    ]
    return Linear(
        weights=np.vstack([weights[1:] for weights in mixed]).astype(np.float32),
        bias=mixing[0] + sum(weights[0] for weights in mixed),
        **training.named(np.concatenate([part.columns for part in parts])),
    )


def logistic(training: Training) -> Linear:
    tuned = _tune(training, training.families)
    weights = tuned.weights.astype(np.float32)
    return Linear(weights=weights[1:], bias=weights[0], **training.named(tuned.columns))


def fusion(training: Training) -> Linear:
    if not training.families:
        return logistic(training)
    return _stacked(training, [_tune(training, [family]) for family in training.families])


def lightgbm(training: Training) -> Boosted | Linear:
    library = trees_library.lightgbm()
    inner, validation = training.inner, training.validation
    columns = np.sort(inner.ranked_columns(training.limits, training.families)[:TREE_COLUMNS])
    if not len(columns):
        return logistic(training)
    objective: dict[str, Any] = {"objective": "multiclass", "num_class": inner.n_values}
    params = BASE_PARAMS | ({"objective": "binary"} if inner.n_values == 2 else objective)
    params |= {
        "learning_rate": 0.15,
        "num_leaves": int(np.clip(np.sqrt(len(inner.y)) / 8, 4, 24)),
        "min_data_in_leaf": 10,
        "feature_fraction": 0.5,
        "lambda_l2": 3.0,
        "feature_pre_filter": False,
        "force_col_wise": False,
        "force_row_wise": True,  # far faster on sparse rows
    }
    data = library.Dataset(sparse.csr_matrix(inner.x[:, columns]), inner.y, params=params)
    held = data.create_valid(sparse.csr_matrix(validation.x[:, columns]), validation.y)
    stop = library.early_stopping(PATIENCE, verbose=False)
    model = library.train(params, data, MAX_ROUNDS, valid_sets=[held], callbacks=[stop])
    return Boosted(text=model.model_to_string(), **training.named(columns))
