"""The paper's effects for each customer, from closeness to K-means centres."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from liftmart.arrays import Array
from liftmart.designs.observational import ci_dml
from liftmart.findings import Finding, Row
from liftmart.heterogeneity.choosing import Heterogeneity
from liftmart.heterogeneity.customer_models import CustomerModel, Projection
from liftmart.inference.estimate import Estimate
from liftmart.inference.feature_means import Means
from liftmart.inference.rows import Rows
from liftmart.learning.expansion import Expansion
from liftmart.learning.models import ClusterBasis, SharedFits
from liftmart.limits import MIN_DESCRIBED_CUSTOMERS
from liftmart.passes.block import Block
from liftmart.passes.steps import Steps, gather
from liftmart.passes.study import Study

TAKERS_PER_CLUSTER = 3
CLUSTER_FEATURES = 10


def by_clusters(
    study: Study,
    basis: ClusterBasis | None,
    support: ci_dml.Support,
    att: Estimate,
    correction: float,
    constant: CustomerModel,
) -> Steps[Heterogeneity | None]:
    wanted = study.keys.heterogeneity.hyperparams.n_clusters
    if basis is None:
        return Heterogeneity(
            constant, {"explanation": "No feature varies, so there are no clusters."}
        )
    if att.n_treated < TAKERS_PER_CLUSTER * wanted:
        return None
    regressions = yield from gather(
        {k: ci_dml.regress(support, partial(Rows.closeness, clusters=k)) for k in basis.centres}
    )
    models = {
        k: constant.model_copy(
            update={
                "kind": "clusters",
                "clusters": k,
                "projections": [
                    Projection(
                        coefficients=fit.coefficients + correction, covariance=fit.covariance
                    )
                ],
            }
        )
        for k, fit in regressions.items()
        if fit
    }
    if wanted not in models:
        return None

    def moments(everyone: Rows) -> Array:
        takers = everyone.kept_takers
        effects = np.array(
            [np.ones(len(takers.took))] + [m.effects(takers)[0] for m in models.values()]
        )
        return np.asarray(effects @ effects.T)

    sums = yield moments
    means = sums[0, 1:] / sums[0, 0]
    covariance = sums[1:, 1:] / sums[0, 0] - np.outer(means, means)
    spreads, chosen = np.sqrt(np.maximum(np.diag(covariance), 1e-300)), list(models).index(wanted)
    stability = [
        {
            "n_clusters": k,
            "is_published": k == wanted,
            "mean_effect": means[i],
            "effect_std": spreads[i],
            "correlation_with_published": covariance[i, chosen] / spreads[i] / spreads[chosen],
        }
        for i, k in enumerate(models)
    ]
    summary = {
        "explanation": "The paper's K-means effects. They vary whether or not the true ones do."
    }
    return Heterogeneity(models[wanted], summary, {"cluster_stability": stability})


def cluster_findings(study: Study, shared: SharedFits, means: Means) -> Iterator[Finding]:
    assert shared.clusters
    shares = shared.clusters.explained
    for i, (share, total) in enumerate(zip(shares, shares.cumsum(), strict=True)):
        row = {"component": i + 1, "share": share, "cumulative_share": total}
        yield Finding("explained_variance", None, None, row)
    for row in _cluster_table(study, shared.profile.expansion, means):
        yield Finding("cluster_profiles", None, None, row)


def cluster_weights(clusters: int, block: Block) -> Array:
    closeness = block.arrays[f"closeness/{clusters}"]
    return np.asarray(closeness.argmax(axis=0) == np.arange(len(closeness))[:, None])


def _cluster_table(study: Study, expansion: Expansion, means: Means) -> list[Row]:
    listed = expansion.usable(len(study.features) - study.n_window_features, logs=False)[1:]
    names, units = expansion.names(study.features), means.in_units(expansion)
    return [
        {
            "cluster_number": cluster + 1,
            "n_customers": round(means.weight[cluster]),
            "feature": names[j],
            "cluster_mean": units[cluster, j],
            "overall_mean": expansion.centre[j],
            "difference": standardised[j],
        }
        for cluster, standardised in enumerate(means.mean * listed)
        for j in np.argsort(-np.abs(standardised))[:CLUSTER_FEATURES]
        if listed[j] and means.weight[cluster] >= MIN_DESCRIBED_CUSTOMERS
    ]
