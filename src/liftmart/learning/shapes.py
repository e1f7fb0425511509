"""The shapes that an effect may have along its inputs: lines, steps, hinges and their products."""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from liftmart.arrays import Array, Stored, StoredArray

STEPS = np.arange(1, 10) / 10
HINGES = (0.25, 0.5, 0.75)
SHARE_OF_LINES, SHARE_OF_MAINS = 0.4, 0.7  # of the prior

# An input, a knot k, and the multiples of 1[x > k], of max(x - k, 0), of x - k and of 1.
Factor = tuple[float, float, float, float, float, float]
ONE: Factor = (0, 0, 0, 0, 0, 1)


def evaluate(terms: Array, z: Array, more: Array) -> Array:
    """(terms, rows). Each is a product of two factors, whose inputs are z and then `more`."""
    factors, places = np.unique(terms.reshape(-1, len(ONE)), axis=0, return_inverse=True)
    values = np.empty((len(factors), z.shape[1]), np.float32)
    for row, (source, knot, step, hinge, line, level) in zip(values, factors.tolist(), strict=True):
        past = (z[int(source)] if source < len(z) else more[int(source) - len(z)]) - knot
        row[:] = line * past if line else level
        if step or hinge:
            row += step * (past > 0) if step else hinge * np.maximum(past, 0)
    first, second = places.reshape(-1, 2).T
    basis, is_pair = values[first], terms[:, 1, 2:-1].any(axis=1)
    basis[is_pair] *= values[second[is_pair]]
    return np.asarray(basis)


class Shapes(Stored):
    """A sum of single effects, each of which is one of the terms, though it is unsure which."""

    terms: StoredArray  # (terms, 2, 6)
    centres: StoredArray
    means: StoredArray  # (effects, terms) each coefficient's posterior mean
    squares: StoredArray  # (terms,) its second moment, added up over the effects
    more_variance: float  # from all that is too faint or too irregular to list

    def at(self, z: Array, more: Array) -> tuple[Array, Array]:
        """The posterior mean and variance."""
        if not len(self.terms):
            return np.zeros(z.shape[1]), np.full(z.shape[1], self.more_variance)
        basis = evaluate(self.terms, z, more) - self.centres[:, None]
        parts = self.means @ basis
        variance = self.squares @ np.square(basis, out=basis) - (parts**2).sum(axis=0)
        return parts.sum(axis=0), np.maximum(variance, 0) + self.more_variance


class Candidates(NamedTuple):
    terms: Array
    priors: Array


def _factors(source: int, values: Array, best: float) -> tuple[Factor, list[Factor], list[Factor]]:
    """The line, the steps up and down at the best place, and every shape but the line."""
    middle, low, high = float(np.quantile(values, 0.5, method="lower")), values.min(), values.max()
    line: Factor = (source, middle, 0, 0, 1, 0)
    if np.all((values == low) | (values == high)):
        return line, [(source, low, 1, 0, 0, 0), (source, low, -1, 0, 0, 1)], []

    def knots(shares: Array | tuple[float, ...]) -> list[float]:
        return [
            k for k in np.unique(np.quantile(values, shares, method="lower")).tolist() if k < high
        ]

    others: list[Factor] = [(source, knot, 1, 0, 0, 0) for knot in sorted({best, *knots(STEPS)})]
    others += [(source, k, 0, 1, side, 0) for k in knots(HINGES) if k > low for side in (0, -1)]
    others.append((source, middle, 0, 2, -1, 0))
    return line, [(source, best, 1, 0, 0, 0), (source, best, -1, 0, 0, 1)], others


def candidates(
    inputs: dict[int, tuple[Array, float]],
    mains: list[int],
    pairs: list[tuple[int, int]],
    n_screened: int,
) -> Candidates:
    """`inputs` are a few rows of each, and the best place for a step in it.

    The priors allow for the inputs that were screened and passed over.
    """
    shapes = {source: _factors(source, *seen) for source, seen in inputs.items()}
    terms, priors, of_input = [], [], SHARE_OF_MAINS / n_screened
    for line, _, others in map(shapes.__getitem__, mains):
        terms += [(factor, ONE) for factor in (line, *others)]
        priors += [of_input * SHARE_OF_LINES]
        priors += [of_input * (1 - SHARE_OF_LINES) / max(len(others), 1)] * len(others)
    of_leaders = list(combinations(mains[:4], 2))
    for pair in dict.fromkeys([*of_leaders, *pairs]):
        first, second = ([shapes[source][0], *shapes[source][1]] for source in pair)
        products = [(a, b) for a in first for b in second]
        # Inputs that matter alone are likelier to matter together.
        share = 1 / (1.5 * n_screened) if pair in of_leaders else 2 / n_screened**2
        terms += products
        priors += [(1 - SHARE_OF_MAINS) * share / len(products)] * len(products)
    return Candidates(np.array(terms, np.float32), np.array(priors))
