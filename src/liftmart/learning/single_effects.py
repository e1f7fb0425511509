"""Bayesian regression from a Gram matrix: a few large effects, and many small ones.

The first part is Wang, Sarkar, Carbonetto and Stephens's sum of single effects (SuSiE), and the
second a ridge whose penalty is averaged over.
"""

from copy import copy
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from liftmart.arrays import Array

MAX_EFFECTS = 12
SWEEPS = 4
CLOSE_ENOUGH = 0.5  # in sampling variances
CHANCES = 0.5 * 0.8 ** np.arange(MAX_EFFECTS)  # that there is a first effect, a second, and so on
SIZES = np.array([4.0, 16, 80, 600, 20_000])[:, None]  # prior variances, in sampling variances
RIDGE_SIZES = np.array([0, 0.3, 1, 3, 10, 50, 500, 10_000])
RIDGE_PRIORS = np.array([0.5, *[0.5 / 7] * 7])
STRETCHES = (1.0, 10.0)
PRICE = 12.0  # about twice the log of the number of candidates
FAINT = 0.2  # an effect that is less likely than this to exist ends the search


class _Ridge(NamedTuple):
    """In the basis in which its coefficients are independent."""

    spectrum: Array
    vectors: Array
    usual: float  # the information in an ordinary column

    @classmethod
    def of(cls, gram: Array, stretch: float) -> _Ridge:
        """The last column's prior is `stretch` times as wide as the others'."""
        information = np.diag(gram)
        usual = max(information[:-1].mean() if len(gram) > 1 else information[0], 1e-9)
        scales = np.append(
            np.ones(len(gram) - 1), stretch * np.sqrt(usual / max(information[-1], 1e-9))
        )
        spectrum, vectors = np.linalg.eigh(gram * np.outer(scales, scales))
        return cls(np.maximum(spectrum, 0), scales[:, None] * vectors, usual)

    def fits(self, moment: Array, noise: float) -> tuple[Array, Array, Array]:
        """For each size of the prior: its evidence, coefficients and variance."""
        along, sizes = moment @ self.vectors, RIDGE_SIZES[:, None] / self.usual
        variances = sizes / (1 + sizes * self.spectrum)
        evidence = (variances * along**2 / noise - np.log1p(sizes * self.spectrum)).sum(axis=1) / 2
        means = variances * along @ self.vectors.T
        return evidence + np.log(RIDGE_PRIORS), means, noise * variances @ self.spectrum


@dataclass
class Posterior:
    """The Gram matrix has the candidates, then the columns of the ridge, which end with m0."""

    gram: Array
    priors: Array  # of each candidate
    inflation: Array  # how much noisier each column's own rows are than rows in general
    means: Array = field(init=False)  # (effects, candidates)
    squares: Array = field(init=False)
    dense: Array = field(init=False)
    dense_variance: float = 0.0  # of its predictions, added up over the rows' precisions

    def __post_init__(self) -> None:
        size = len(self.priors)
        self.means, self.squares = np.zeros((2, MAX_EFFECTS, size))
        self.dense = np.zeros(len(self.gram) - size)
        self._ridges = [_Ridge.of(self.gram[size:, size:], stretch) for stretch in STRETCHES]

    def blank(self) -> Posterior:
        other = copy(self)
        other.means, other.squares = np.zeros((2, *self.means.shape))
        return other

    @property
    def coefficients(self) -> Array:
        return np.concatenate([self.means.sum(axis=0), self.dense])

    def _single(self, place: int, moment: Array, usual_noise: float) -> float:
        """Gives the chance that this effect exists."""
        information = np.maximum(np.diag(self.gram)[: len(moment)], 1e-9)
        noise = usual_noise * self.inflation[: len(moment)]
        kept, estimate = SIZES / (1 + SIZES), moment / information
        evidence = kept * estimate * moment / (2 * noise) - np.log1p(SIZES) / 2
        evidence += np.log(self.priors * CHANCES[place] / len(SIZES))
        chances = softmax(np.append(evidence, np.log1p(-CHANCES[place])))
        each = chances[:-1].reshape(evidence.shape)
        self.means[place] = (each * kept).sum(axis=0) * estimate
        self.squares[place] = (each * kept * (kept * estimate**2 + noise / information)).sum(axis=0)
        return float(1 - chances[-1])

    def _ridge(self, moment: Array, noise: float) -> None:
        evidence, means, variances = map(
            np.concatenate, zip(*(ridge.fits(moment, noise) for ridge in self._ridges), strict=True)
        )
        chances, gram = softmax(evidence), self.gram[-len(moment) :, -len(moment) :]
        self.dense = chances @ means
        apart = means - self.dense
        self.dense_variance = float(chances @ (variances + np.vecdot(apart @ gram, apart)))

    def update(self, left: Array, noise: float) -> None:
        """`left` is each column's moment with the present residual."""
        size, left = len(self.priors), left.copy()
        for _ in range(SWEEPS):
            before = self.coefficients
            for place in range(MAX_EFFECTS):
                was_faint = not self.means[place + 1 :].any()
                left += self.means[place] @ self.gram[:size]
                chance = self._single(place, left[:size], noise)
                left -= self.means[place] @ self.gram[:size]
                if chance < FAINT and was_faint:
                    break
            left += self.dense @ self.gram[size:]
            self._ridge(left[size:], noise * self.inflation[size:].mean())
            left -= self.dense @ self.gram[size:]
            moved = self.coefficients - before
            if moved @ self.gram @ moved < CLOSE_ENOUGH * noise:
                break

    def update_ridge_first(self, left: Array, noise: float) -> None:
        size = len(self.priors)
        self._ridge(left[size:], noise * self.inflation[size:].mean())
        self.update(left - self.dense @ self.gram[size:], noise)

    def cost(self, left: Array, noise: float) -> float:
        """Less is better: what is unexplained, and a price for each effect. `left` is at zero."""
        found = self.coefficients
        n_effects = (
            self.squares @ np.diag(self.gram)[: len(self.priors)] > PRICE / 2 * noise
        ).sum()
        unexplained = found @ self.gram @ found - 2 * found @ left + 2 * self.dense_variance
        return float(unexplained / noise + PRICE * n_effects)


def started(empty: Posterior, left: Array, noise: float) -> Posterior:
    """Whichever part goes first keeps some of what the other explains better, so both are tried."""
    one, other = empty.blank(), empty.blank()
    one.update(left, noise)
    if one.cost(left, noise) > -PRICE:  # there is little to share out
        return one
    other.update_ridge_first(left, noise)
    return min(one, other, key=lambda found: found.cost(left, noise))
