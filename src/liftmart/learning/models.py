"""Fitted models, as they are stored with a run and as they predict."""

import base64
import pickle
from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Any, Literal, Protocol

import numpy as np
from pydantic import Field, SerializeAsAny
from scipy.special import logit

from liftmart.arrays import Array, Stored, StoredArray
from liftmart.learning.boosting import Trees
from liftmart.learning.expansion import Expansion
from liftmart.learning.linear import LinearFit
from liftmart.learning.profile import Profile
from liftmart.learning.shapes import Shapes
from liftmart.learning.targets import Target
from liftmart.passes.steps import Blocks
from liftmart.passes.study import FOLDS

SUREST = 1e-6  # an outside learner's probabilities of exactly 0 or 1 are kept this far inside


class OutsideModel(Stored):
    """A model of another library. It sees the standardised columns and the outcome's own units."""

    columns: StoredArray  # positions in the expansion
    classifies: bool
    offset: float  # raw predictions become ours as (raw - offset) / scale, on the logit scale
    scale: float

    def finish(self, raw: Array) -> Array:
        if self.classifies:
            raw = logit(np.clip(raw, SUREST, 1 - SUREST))
        return np.asarray((raw - self.offset) / self.scale)


class SklearnModel(OutsideModel):
    kind: Literal["sklearn"] = "sklearn"
    pickled: str  # scikit-learn has no other format

    @cached_property
    def _estimator(self) -> Any:
        return pickle.loads(base64.b64decode(self.pickled))

    def raw(self, rows: Array) -> Array:
        if self.classifies:
            return np.asarray(self._estimator.predict_proba(rows)[:, 1])
        return np.asarray(self._estimator.predict(rows)).ravel()


class SparkModel(OutsideModel):
    kind: Literal["spark"] = "spark"
    folder: str  # written by Spark ML, below the run's folder of models


class SparkMl(Protocol):
    """Spark ML's estimators live in the JVM, so the driver reaches them through this."""

    def fit(
        self,
        algorithm: str,
        params: dict[str, Any],
        rows: Array,
        values: Array,
        weights: Array | None,
        folder: str,
    ) -> None: ...

    def raw(self, model: SparkModel, rows: Array) -> Array: ...

    def with_predictions(self, blocks: Blocks, fits: Fits) -> Blocks:
        """The blocks, with each of its models' raw predictions for the rows held out."""


Refinement = Annotated[Trees | SklearnModel | SparkModel, Field(discriminator="kind")]


def refined(
    model: Refinement | None, x: Array, z: Array, index: Array, spark_ml: SparkMl | None = None
) -> Array:
    """One split's prediction from the features, the expansion's columns and the linear index."""
    if model is None or not len(index):
        return index
    if isinstance(model, Trees):
        return model.predict(x, index)
    if isinstance(model, SklearnModel):
        return model.finish(model.raw(z[model.columns].T))
    return model.finish(spark_ml.raw(model, z[model.columns].T)) if spark_ml else index


class TargetFit(Stored):
    target: Target
    linear: LinearFit
    refinements: list[Refinement | None]  # by split; None leaves the linear model as it is
    grid: list[tuple[str, float]] = []  # hyperparameters as JSON, mean held-out loss

    @property
    def reliance(self) -> Array:
        """(width,) each column's coefficient, as a share of the largest."""
        sizes = np.abs(self.linear.coefficients.mean(axis=0))
        return np.asarray(sizes / max(sizes[1:].max(initial=0), 1e-12))

    def use(self, expansion: Expansion) -> Array:
        """(width,) that, and as much again for what the first split's trees gain from it."""
        trees = self.refinements[0]
        if not (isinstance(trees, Trees) and trees.text):
            return self.reliance
        gains = np.sqrt(trees.gains(len(expansion.fill)))
        gains = np.pad(gains, (0, len(expansion.fill) - len(gains))) / max(gains.max(), 1e-12)
        return np.asarray(self.reliance + np.append(0, gains[expansion.source]))

    @property
    def runs_in_spark(self) -> bool:
        return any(isinstance(model, SparkModel) for model in self.refinements)


class Noise(Stored):
    """The outcome's unexplained variance, by its prediction: big spenders vary more."""

    edges: StoredArray
    variances: StoredArray

    def at(self, baseline: Array) -> Array:
        return np.asarray(self.variances[np.searchsorted(self.edges, baseline)])


class ScoreFit(Stored):
    """Predicts a customer's effect: a model for each split, then one that learned from them all.

    Runs from before 0.7.0 have no shapes and no such last model.
    """

    outcome: int
    coefficients: StoredArray  # (models, width + 1); the last is on the predicted control outcome
    trees: list[Trees | None]
    shapes: list[Shapes] = []
    noise: Noise | None = None

    def predict(self, model: int, x: Array, z: Array, more: Array) -> tuple[Array, Array | None]:
        """With its variance. `more` is the predicted control outcome, and perhaps the log odds."""
        *slopes, of_baseline = self.coefficients[model]
        index, variance = np.array(slopes) @ z + of_baseline * more[0], None
        if self.shapes:
            shaped, variance = self.shapes[model].at(z, more)
            index = index + shaped
        trees = self.trees[model]
        return trees.predict(np.vstack([x, more[:1]]), index) if trees else index, variance


class ComparisonFits(Stored):
    """A design that keeps more for each comparison has a subclass of this."""

    comparison: int
    targets: list[TargetFit]
    scores: list[ScoreFit] = []

    @property
    def score_repeats(self) -> int:
        """The first few repeats of the folds, which have models of effects too."""
        return len(self.scores[0].trees) // FOLDS if self.scores else 0

    def of(self, stage: str, outcome: int = 0) -> TargetFit:
        return next(fit for fit in self.targets if fit.target[1:3] == (stage, outcome))


class ClusterBasis(Stored):
    projection: StoredArray  # (components, width)
    explained: StoredArray  # (components,) shares of the variance
    centres: dict[int, StoredArray]  # by the number of clusters asked for: (clusters, components)


class SharedFits(Stored):
    profile: Profile
    clusters: ClusterBasis | None = None


class Fits(Stored):
    shared: SharedFits
    comparisons: Sequence[SerializeAsAny[ComparisonFits]]
