"""An attribute's fitted models, as they are stored and as they score. No pickle, no PyTorch."""

from typing import Annotated, Literal

import numpy as np
import pyarrow as pa
from pydantic import Field
from scipy import sparse
from scipy.special import softmax

from liftmart.arrays import Array, Stored, StoredArray
from liftmart.attributes.vocabulary import marked, presence
from liftmart.learning.boosting import booster
from liftmart.passes.block import mix

FOLDS = 5
FOLD_SALT = 7


def fold_of(keys: Array) -> Array:
    return np.asarray(mix(keys, FOLD_SALT) % FOLDS, int)


def pooled(x: sparse.csr_array, family: Array) -> list[sparse.csr_array]:
    """Each family's columns, scaled so that a long list of tokens does not swamp a short one."""
    parts = [x[:, np.flatnonzero(family == number)] for number in np.unique(family)]
    scales = [1 / np.sqrt(np.maximum(np.diff(p.indptr), 1), dtype=np.float32) for p in parts]
    return [sparse.diags_array(scale) @ part for scale, part in zip(scales, parts, strict=True)]


class Classifier(Stored):
    """The columns are the tokens that it uses, sorted by family and then token."""

    family: StoredArray
    token: StoredArray

    def logits(self, x: sparse.csr_array) -> Array:
        raise NotImplementedError

    def chances(self, x: sparse.csr_array) -> Array:
        """(customers, values)"""
        return np.asarray(softmax(self.logits(x).astype(float), axis=1))


class Linear(Classifier):
    kind: Literal["linear"] = "linear"
    weights: StoredArray  # (columns, values)
    bias: StoredArray

    def logits(self, x: sparse.csr_array) -> Array:
        return np.asarray(x @ self.weights + self.bias)


class Boosted(Classifier):
    kind: Literal["boosted"] = "boosted"
    text: str  # LightGBM's own model format

    def logits(self, x: sparse.csr_array) -> Array:
        raw = booster(self.text).predict(sparse.csr_matrix(x), raw_score=True, num_threads=1)
        return np.asarray(raw if np.ndim(raw) == 2 else np.column_stack([np.zeros_like(raw), raw]))


class Network(Classifier):
    kind: Literal["network"] = "network"
    embeddings: list[StoredArray]  # for each family: (its columns, width)
    layers: list[tuple[StoredArray, StoredArray]]  # with batch normalisation folded in

    def logits(self, x: sparse.csr_array) -> Array:
        parts = zip(pooled(x, self.family), self.embeddings, strict=True)
        signal = np.hstack([part @ embedding for part, embedding in parts])
        for weights, bias in self.layers[:-1]:
            signal = np.maximum(signal @ weights + bias, 0)
        return np.asarray(signal @ self.layers[-1][0] + self.layers[-1][1])


Model = Annotated[Linear | Boosted | Network, Field(discriminator="kind")]


class Folds(Stored):
    """Everyone is scored by the model that left their fold out, whether or not they have a label.

    So no score has seen its own label, and thresholds chosen on labelled customers hold for others.
    """

    models: list[Model]

    def chances(self, keys: Array, families: list[pa.Array]) -> Array:
        folds, parts = fold_of(keys), []
        for fold, model in enumerate(self.models):
            rows = np.flatnonzero(folds == fold)
            if len(rows):
                columns = [
                    presence(marked(lists.take(rows)), model.token[model.family == number])
                    for number, lists in enumerate(families)
                ]
                parts.append(model.chances(sparse.hstack(columns, format="csr")))
        return np.asarray(np.vstack(parts)[np.argsort(np.argsort(folds, kind="stable"))])


class AttributeModel(Stored):
    values: list[str]
    folds: Folds
    thresholds: StoredArray  # (values,); infinite for a value that nobody gets
    needed_families: list[int] = []  # a customer who lacks one of these gets no label
