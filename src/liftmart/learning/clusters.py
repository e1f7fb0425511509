"""The paper's basis for customer effects: PCA, K-means, and inverse distances to the centres."""

import numpy as np
from threadpoolctl import threadpool_limits

from liftmart.arrays import Array
from liftmart.learning.expansion import Expansion
from liftmart.learning.models import ClusterBasis
from liftmart.learning.quasi_newton import Eigenbasis
from liftmart.passes.block import Block, uniform
from liftmart.passes.steps import Steps
from liftmart.passes.study import Study

SAMPLE_ROWS = 20_000
STABILITY_CLUSTERS = (10, 20, 30)


def fit_clusters(
    study: Study, expansion: Expansion, correlation: Array
) -> Steps[ClusterBasis | None]:
    from sklearn.cluster import KMeans

    keys = study.keys.heterogeneity.hyperparams
    usable = expansion.usable(len(study.features) - study.n_window_features, logs=False)
    basis = Eigenbasis.of(correlation, usable)
    if not len(basis.columns):
        return None
    leading = np.argsort(-basis.values)[: keys.n_components]
    projection = np.zeros((len(leading), expansion.width), np.float32)
    projection[:, basis.columns] = basis.vectors[:, leading].T

    def project(block: Block) -> list[tuple[int, Array]]:
        drawn = uniform(block.key, 3) < SAMPLE_ROWS / study.n_rows
        return [(block.number, projection @ expansion.expand(block.x[:, drawn]))]

    pieces = yield project
    points = np.hstack([piece for _, piece in sorted(pieces, key=lambda piece: piece[0])]).T
    distinct = len(np.unique(points.round(4), axis=0))
    centres = {}
    with threadpool_limits(1):  # several threads would add in an order that varies
        for count in sorted({keys.n_clusters, *STABILITY_CLUSTERS}):
            means = KMeans(
                min(count, distinct), max_iter=50, random_state=study.keys.cross_fitting.seed
            )
            centres[count] = means.fit(points).cluster_centers_
    explained = basis.values[leading] / basis.values.sum()
    return ClusterBasis(projection=projection, explained=explained, centres=centres)


def closeness(points: Array, centres: Array) -> Array:
    """(clusters, rows) inverse distances that sum to 1. A point on a centre belongs to it alone."""
    points, centres = points.astype(float), centres.astype(float)
    squared = (centres**2).sum(axis=1)[:, None] - 2 * centres @ points + (points**2).sum(axis=0)
    inverse = 1 / np.sqrt(np.maximum(squared, 1e-24))
    return np.asarray(inverse / inverse.sum(axis=0), np.float32)
