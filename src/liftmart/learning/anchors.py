"""Chooses the few columns on which the controls' weights are made to match the takers exactly.

An anchor is a product of two columns of the expansion. Column 0 is the constant, so (0, j) is the
column j itself.
"""

import numpy as np

from liftmart.arrays import Array

Anchor = tuple[int, int]

MAX_PREDICTORS = 6
PREDICTOR_Z = 3.0
CONTROLS_PER_PREDICTOR = 40
MAX_PRODUCTS = 40
TAKERS_PER_PRODUCT = 25
HALF_LEARNED_Z = 5.0
PRODUCT_FLOPS = 4e9


def label(anchor: Anchor) -> str:
    """Its name among a block's arrays."""
    return f"anchor/{anchor[0]}/{anchor[1]}"


def best_predictors(z: Array, y: Array, columns: Array) -> list[Anchor]:
    """Forward selection among the controls. A column must help on many rows, not on one whale."""
    left, rest = z[columns] - z[columns].mean(axis=1, keepdims=True), y - y.mean()
    rest, chosen = rest.astype(np.float32), []
    whole = np.vecdot(left, left)
    for _ in range(min(MAX_PREDICTORS, len(columns), len(y) // CONTROLS_PER_PREDICTOR)):
        squares, explained = left * left, (left @ rest) ** 2
        size = squares.sum(axis=1)
        is_clear = (size > 1e-3 * whole + 1e-6) & (explained > PREDICTOR_Z**2 * (squares @ rest**2))
        if not is_clear.any():
            break
        best = np.argmax(is_clear * explained / np.maximum(size, 1e-6))
        chosen.append((0, int(columns[best])))
        unit = left[best] / np.sqrt(size[best])
        rest -= unit * (unit @ rest)
        left -= np.outer(left @ unit, unit)
    return chosen


def product_columns(columns: Array, reliance: Array, z: Array) -> Array:
    """As many as can be paired in bounded time: the dense ones first, then the most used."""
    room = int(np.sqrt(PRODUCT_FLOPS / z.shape[1]))
    if len(columns) <= room:
        return columns
    is_sparse = (z[columns] == np.median(z[columns], axis=1, keepdims=True)).mean(axis=1) > 0.9
    return np.sort(columns[np.lexsort((-reliance[columns], is_sparse))[:room]])


def pair_scores(z: Array, residuals: Array) -> Array:
    """(residuals, columns, columns) the z-statistic of each product against each residual."""
    scores = []
    for residual in residuals:
        weighted = z * (residual - residual.mean()).astype(np.float32)
        spread = z * z * np.abs(residual - residual.mean()).astype(np.float32)
        scores.append(weighted @ z.T / np.sqrt(np.maximum(spread @ spread.T, 1e-12)))
    return np.array(scores)


def missed_products(
    of_outcome: Array, of_action: Array, columns: Array, n_takers: int
) -> list[Anchor]:
    """The pairs that both models missed. Trees seldom find a product that has no main effect.

    The scores are (2, columns, columns): against the final models, and against the linear ones.
    A pair that only the trees found counts too, since they learn a smooth curve only roughly.
    """
    first, second = np.triu_indices(len(columns))
    outcome, linear_outcome = np.abs(of_outcome[:, first, second])
    action, linear_action = np.abs(of_action[:, first, second])
    by_chance = np.sqrt(2 * np.log(20 * max(len(first), 1)))  # the largest of so many scores
    found = np.flatnonzero(
        (outcome * action > by_chance**2 * 0.7)
        | ((outcome > by_chance + 1) & (action > 1))
        | ((linear_outcome > HALF_LEARNED_Z) & (linear_action > by_chance - 1))
    )
    strength = np.maximum(outcome * action, linear_outcome * linear_action)[found]
    room = min(MAX_PRODUCTS, 1 + n_takers // TAKERS_PER_PRODUCT)
    found = found[np.argsort(-strength, kind="stable")[:room]]
    return [(int(columns[first[i]]), int(columns[second[i]])) for i in found]
