"""Chooses and fits the model of customer effects for one action and outcome."""

from dataclasses import dataclass, field
from functools import partial

import numpy as np

from liftmart.arrays import Array
from liftmart.effects import ci_dml, ranking
from liftmart.effects.customer_models import CustomerModel, Projection
from liftmart.effects.estimate import Estimate, Row
from liftmart.effects.rows import Rows
from liftmart.learning.models import ClusterBasis, ComparisonFits
from liftmart.limits import MIN_DESCRIBED_CUSTOMERS
from liftmart.passes.block import uniform
from liftmart.passes.steps import Reservoir, Steps, gather
from liftmart.passes.study import Study

PERCENTILES = (1, 5, 10, 25, 50, 75, 90, 95, 99)
DISTRIBUTION_SAMPLE = 10_000
TAKERS_PER_CLUSTER = 3


@dataclass
class Heterogeneity:
    model: CustomerModel
    summary: Row
    tables: dict[str, list[Row]] = field(default_factory=dict)
    tenths: tuple[float, float] | None = None  # where the bottom and top tenth of effects begin


def fit_heterogeneity(
    study: Study,
    fits: ComparisonFits,
    basis: ClusterBasis | None,
    outcome: int,
    att: Estimate,
    support: ci_dml.Support,
    correction: float,
) -> Steps[Heterogeneity]:
    constant = CustomerModel(
        comparison=fits.comparison,
        outcome=outcome,
        kind="constant",
        projections=[
            Projection(
                coefficients=np.array([att.value]), covariance=np.array([[att.std_error**2]])
            )
        ],
        critical_value=att.critical_value,
    )
    method = study.heterogeneity(fits.comparison)
    found = Heterogeneity(constant, {"explanation": "Too few takers to learn who gains most."})
    if method == "pca_kmeans":
        wanted = study.keys.heterogeneity.hyperparams.n_clusters
        if basis is None:
            found.summary = {"explanation": "No feature varies, so there are no clusters."}
        elif att.n_treated >= TAKERS_PER_CLUSTER * wanted:
            found = (yield from _by_clusters(constant, basis, wanted, support, correction)) or found
    elif fits.scores and att.n_treated >= ranking.GROUPS * 6:
        found = yield from _by_score(constant, study.repeats, att)
    distribution = yield from _distribution(found.model)
    found.summary |= distribution | {
        "method": method,
        "effects_vary": found.model.kind != "constant",
    }
    if distribution["p90"] > distribution["p10"]:
        found.tenths = distribution["p10"], distribution["p90"]
    return found


def _by_score(constant: CustomerModel, repeats: int, att: Estimate) -> Steps[Heterogeneity]:
    ranked = yield from ranking.rank(repeats, att)
    model, explanation = constant, "No ranking held up out of sample, so everyone gets the average."
    # Where the floor applies the takers' variance may be understated, so the bar is doubled.
    if ranked.z > ranking.CRITICAL_VALUE * (2 if att.variance_floored else 1):
        update = {"kind": "score", "projections": ranked.projections, "scales": ranked.scales}
        model = constant.model_copy(update=update)
        explanation = "The ranking held up on customers that it was not learned from."
    elif ranked.z > ranking.CRITICAL_VALUE:
        explanation = "Too few takers, for so skewed an outcome, to trust a ranking."
    summary = ranked.evidence | {"explanation": explanation}
    fifths_are_large = att.n_treated >= ranking.GROUPS * MIN_DESCRIBED_CUSTOMERS
    tables = {"calibration": ranked.groups, "targeting": ranked.targeting}
    return Heterogeneity(model, summary, tables if fifths_are_large else {})


def _by_clusters(
    constant: CustomerModel,
    basis: ClusterBasis,
    wanted: int,
    support: ci_dml.Support,
    correction: float,
) -> Steps[Heterogeneity | None]:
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


def _distribution(model: CustomerModel) -> Steps[Row]:
    def describe(everyone: Rows) -> tuple[Array, Reservoir]:
        takers = everyone.kept_takers
        effect, error = model.effects(takers)
        reach = model.critical_value * error
        sums = [len(effect), effect.sum(), (effect > reach).sum(), (effect < -reach).sum()]
        rank = uniform(takers.take(takers.block.key), 4)
        return np.array(sums), Reservoir.of(DISTRIBUTION_SAMPLE, rank, effect)

    (count, total, positive, negative), sample = yield describe
    percentiles = np.percentile(sample.values, PERCENTILES)
    return {
        "n_customers": int(count),
        "mean_effect": total / count,
        "effect_std": sample.values.std() if np.ptp(sample.values) else 0.0,
        "share_positive": positive / count,
        "share_negative": negative / count,
        "share_crossing_zero": 1 - (positive + negative) / count,
    } | {f"p{percent:02d}": value for percent, value in zip(PERCENTILES, percentiles, strict=True)}
