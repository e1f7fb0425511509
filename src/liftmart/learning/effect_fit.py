"""Learns how an effect varies, from both arms of a sample, with how unsure that is.

With r = Y - m0(X) and v = D - e(X), the effect t(X) solves  sum f(X) v (r - D t(X)) = 0  for every
function f. That holds if either m0 or e is right, and rests on the customers who might have been
in either arm, as Nie and Wager's R-learner does. Rows count for less where their outcome is noisy.
What m0 missed is fitted beside the effect, on the same shapes, and taken off r.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from liftmart.arrays import Array
from liftmart.learning import boosting
from liftmart.learning.models import Noise
from liftmart.learning.shapes import Candidates, Shapes, candidates, evaluate
from liftmart.learning.single_effects import Posterior, started
from liftmart.learning.trees_library import has_lightgbm

MAIN_INPUTS, PAIRED_INPUTS, MAX_PAIRS = 10, 30, 5
ROUNDS, SETTLED = 6, 0.97
EDGE = 0.05  # a step nearer than this to an end counts for less
KNOT_ROWS = 2_000
ROWS_PER_NOISE_BIN, MAX_NOISE_BINS = 150, 8
QUIETEST = 0.03  # of the mean noise
MAX_TERMS = 60
MIN_ROWS_FOR_TREES = 2_000
# What the shapes can't follow, as shares of the variance of what they and the trees do.
MISSED_BY_SHAPES, MISSED_BY_TREES = 0.03, 0.5


class Learned(NamedTuple):
    coefficients: Array  # on z, with the constant first, and then on m0
    shapes: Shapes
    trees: boosting.Trees | None
    noise: Noise


class _Columns(NamedTuple):
    """For a regression on the values times `by`."""

    values: Array
    by: Array
    squares: Array
    gram: Array
    priors: Array

    @classmethod
    def of(cls, values: Array, priors: Array, precision: Array, by: Array) -> _Columns:
        weight = (precision * by**2).astype(np.float32)
        centred: Array = values - (values @ weight / weight.sum())[:, None]
        scaled: Array = centred * np.sqrt(weight)
        gram = np.asarray(scaled @ scaled.T, float)
        return cls(centred, by, np.square(scaled, out=scaled), gram, priors)


class _Fitted(NamedTuple):
    posterior: Posterior
    level: float
    varying: Array
    left: Array
    noise: float


def _noise_of(precision: Array, left: Array, by: Array) -> float:
    """It is about 1, unless the rows have sampling weights or the fit has explained much."""
    weighed: Array = precision * by**2
    return max(float((precision * weighed) @ left**2 / weighed.sum()), 1e-9)


def _best_step(values: Array, moments: Array, information: Array) -> float:
    order = np.argsort(values)
    ordered, below = values[order], np.cumsum(information[order]) / information.sum()
    gain = np.cumsum(moments[order]) ** 2 / np.maximum(below * (1 - below), EDGE)
    return float(ordered[np.argmax(gain[:-1] * (np.diff(ordered) > 0))])


@dataclass(frozen=True)
class EffectSample:
    x: Array
    z: Array
    more: Array  # m0, and perhaps the log odds
    took: Array
    surprise: Array  # v
    residual: Array
    weight: Array

    def _left(self, effect: Array | float) -> Array:
        return np.asarray(self.surprise * (self.residual - self.took * effect))

    @cached_property
    def _noise(self) -> Noise:
        v, weight = self.surprise, self.weight
        left = self._left(float(weight @ (v * self.residual) / (weight @ (v * self.took))))
        n_bins = int(np.clip(4 * v @ v // ROWS_PER_NOISE_BIN, 1, MAX_NOISE_BINS))
        edges = np.quantile(self.more[0], np.arange(1, n_bins) / n_bins)
        place = np.searchsorted(edges, self.more[0])
        usual = max(float(weight @ left**2 / (weight @ v**2)), 1e-12)
        sizes: Array = np.bincount(place, weight * v**2, n_bins)
        noise: Array = np.bincount(place, weight * left**2, n_bins)
        variances: Array = (noise + 1e-12 * usual) / (sizes + 1e-12)
        return Noise(edges=edges, variances=variances + QUIETEST * usual)

    @cached_property
    def _precision(self) -> Array:
        return np.asarray(self.weight / self._noise.at(self.more[0]))

    @cached_property
    def _information(self) -> Array:
        return np.asarray(self._precision * self.surprise**2)

    def _centred(self, columns: Array) -> tuple[Array, Array]:
        centres = columns @ (self._information / self._information.sum()).astype(np.float32)
        return columns - centres[:, None], centres

    def _gram(self, columns: Array) -> Array:
        scaled = columns * np.sqrt(self._information, dtype=np.float32)
        return np.asarray(scaled @ scaled.T, float)

    def _screened(self, usable: Array, dense: Array) -> Candidates:
        """The shapes of the inputs that look most likely to matter, once lines are taken out."""
        sources = np.concatenate([usable, len(self.z) + np.arange(len(self.more))])
        inputs, _ = self._centred(np.vstack([self.z[usable], self.more]))
        in_ridge = np.isin(sources, dense) | (sources >= len(self.z))
        weight, lines = self._information.astype(np.float32), inputs[in_ridge]
        left = self._precision * self._left(0.0)
        left -= self._precision * self.surprise * self.took * left.sum() / weight.sum()
        gram, raw = self._gram(lines), left
        spread = np.linalg.inv(gram + np.diag(0.05 * np.diag(gram) + 1e-9))
        slopes = spread @ (lines @ left)
        left = (left - weight * (slopes @ lines)).astype(np.float32)
        left /= np.sqrt(max(left @ left / weight.sum(), 1e-12))
        sizes, _ = self._centred(np.abs(inputs))
        scores = sum((c @ left) ** 2 / (np.square(c) @ weight + 1e-6) for c in (inputs, sizes))
        scores = np.asarray(scores, float)
        scores[in_ridge] += slopes**2 / np.diag(spread)
        order = np.argsort(-scores, kind="stable")
        paired, own = inputs[order[:PAIRED_INPUTS]], sources[order[:PAIRED_INPUTS]].tolist()
        squares = np.square(paired)
        together = ((paired * left) @ paired.T) ** 2 / ((squares * weight) @ squares.T + 1e-6)
        first, second = np.triu_indices(len(paired), 1)
        best = np.argsort(-together[first, second], kind="stable")[:MAX_PAIRS]
        pairs = [(own[first[i]], own[second[i]]) for i in best]
        mains = list(dict.fromkeys([*own[:MAIN_INPUTS], *sources[len(usable) :].tolist()]))
        step, size = 1 + len(left) // KNOT_ROWS, len(self.z)
        rows = {
            j: (values[::step], _best_step(values, raw, self._information))
            for j in {*mains, *(j for pair in pairs for j in pair)}
            for values in [self.z[j] if j < size else self.more[j - size]]
        }
        return candidates(rows, mains, pairs, len(sources))

    def _regress(self, on: _Columns, left: Array, fitted: Array) -> tuple[Posterior, Array]:
        """Afresh each time. `left` is the residual after `fitted`, which this replaces."""
        precision = self._precision
        noise, squares = _noise_of(precision, left, on.by), (precision * left**2).astype(np.float32)
        # So that one very large customer is no evidence for the shape that fits them.
        inflation: Array = on.squares @ squares / (noise * np.diag(on.gram) + 1e-9)
        wanted: Array = precision * on.by * (left + on.by * fitted)
        moments: Array = on.values @ wanted.astype(np.float32)
        empty = Posterior(on.gram, on.priors, np.maximum(inflation, 1))
        posterior = started(empty, moments.astype(float), noise)
        return posterior, posterior.coefficients.astype(np.float32) @ on.values

    def _fitted(self, columns: Array, priors: Array) -> _Fitted:
        """In turns, how the effect varies and what m0 missed. A turn must explain more."""
        precision, v, size = self._precision, self.surprise, len(self.took)
        levels, weighed = np.array([np.ones(size), self.took]), np.array([precision, precision * v])
        of_effect, of_m0 = (_Columns.of(columns, priors, precision, by) for by in (v, levels[0]))

        def left_by(missed: Array, varying: Array) -> tuple[Array, float]:
            left: Array = self.residual - missed - self.took * varying
            both: Array = np.linalg.lstsq(weighed @ levels.T, weighed @ left)[0]
            return left - both @ levels, float(both[1])

        varying, best = np.zeros(size), None
        missed = self._regress(of_m0, left_by(varying, varying)[0], varying)[1]
        left = left_by(missed, varying)[0]
        for _ in range(ROUNDS):
            posterior, varying = self._regress(of_effect, left, varying)
            missed = self._regress(of_m0, left_by(missed, varying)[0], missed)[1]
            left, level = left_by(missed, varying)
            found = _Fitted(posterior, level, varying, left, _noise_of(precision, left, v))
            if best and found.noise > SETTLED * best.noise:
                return found if found.noise < best.noise else best
            best = found
        return found

    def learn(self, usable: Array, dense: Array, validates: Array) -> Learned:
        """`usable` are columns of z, and `dense` those of them that each get a small slope."""
        terms, priors = self._screened(usable, dense)
        columns, centres = self._centred(
            np.vstack([evaluate(terms, self.z, self.more), self.z[dense], self.more[:1]])
        )
        posterior, level, varying, left, noise = self._fitted(columns, priors)
        size, total = len(terms), self._information.sum()
        mass = posterior.squares.sum(axis=0) * np.diag(posterior.gram)[:size] / total
        kept = np.argsort(-mass, kind="stable")[
            : min(MAX_TERMS, (mass > 0.002 * noise / total).sum())
        ]
        effects = posterior.means.any(axis=1)
        trees, from_trees = self._trees(level + varying, left, validates)
        more_variance = mass.sum() - mass[kept].sum() + posterior.dense_variance / total
        more_variance += MISSED_BY_SHAPES * varying.var() + MISSED_BY_TREES * from_trees
        coefficients = np.zeros(len(self.z) + 1, np.float32)
        coefficients[[*dense, -1]], coefficients[0] = (
            posterior.dense,
            level - posterior.dense @ centres[size:],
        )
        shapes = Shapes(
            terms=terms[kept],
            centres=centres[kept],
            means=posterior.means[effects][:, kept].astype(np.float32),
            squares=posterior.squares.sum(axis=0)[kept].astype(np.float32),
            more_variance=float(more_variance),
        )
        return Learned(coefficients, shapes, trees, self._noise)

    def _trees(
        self, effect: Array, left: Array, validates: Array
    ) -> tuple[boosting.Trees | None, float]:
        """What the shapes missed, and its variance."""
        if len(effect) < MIN_ROWS_FOR_TREES or not has_lightgbm():
            return None, 0.0
        wanted = effect + self.surprise * left / np.maximum(self.surprise**2, 1e-6)
        x, weight = np.vstack([self.x, self.more[:1]]), self._information / self._information.mean()
        trees = boosting.improve(x, wanted, effect, validates, weight)
        few = slice(None, None, 1 + len(effect) // KNOT_ROWS)
        return trees, (trees.predict(x[:, few], effect[few]) - effect[few]).var() if trees else 0.0
