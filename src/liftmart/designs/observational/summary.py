"""From a study's predictions to its findings, with a status for every action and outcome."""

from functools import partial

from liftmart.designs.design import Summary
from liftmart.designs.observational import ci_po, cluster_effects
from liftmart.designs.observational.comparison import estimate_comparison
from liftmart.designs.observational.fits import comparisons_of
from liftmart.designs.observational.negative_controls import with_negative_controls
from liftmart.designs.observational.over_time import over_time
from liftmart.designs.observational.reporting import Measured, Reporter
from liftmart.findings import Finding
from liftmart.heterogeneity.feature_pass import FeaturePass
from liftmart.inference.rows import Rows
from liftmart.learning.models import Fits
from liftmart.passes.steps import Blocks, Progress, gather, on, run
from liftmart.passes.study import Study


def summarise(blocks: Blocks, study: Study, fits: Fits, progress: Progress) -> Summary:
    shared, fitted = fits.shared, {fit.comparison: fit for fit in comparisons_of(fits)}
    view = partial(Rows, study=study, scale=shared.profile.outcomes)
    progress("estimating effects")
    computations = {
        comparison: on(
            partial(view, comparison=comparison), estimate_comparison(study, shared, fit)
        )
        for comparison, fit in fitted.items()
    }
    results = run(blocks.without_features(), gather(computations))
    ranked = {
        (comparison, outcome): found.heterogeneity
        for comparison, result in results.items()
        for outcome, found in result.outcomes.items()
        if found.heterogeneity
    }
    progress("checking balance")
    adjustments = {
        comparison: (result.adjustment, {k: own.adjustment for k, own in result.outcomes.items()})
        for comparison, result in results.items()
    }
    n_clusters = study.keys.heterogeneity.hyperparams.n_clusters
    more = {"clusters": partial(cluster_effects.cluster_weights, n_clusters)}
    last = {
        "features": FeaturePass(study, shared.profile).steps(
            adjustments, ranked, more if shared.clusters else {}
        ),
        "days": over_time(study, shared.profile.outcomes, results),
    }
    balances, means = run(blocks, gather(last))["features"]
    if study.keys.ci_po:
        progress("bootstrapping ci_po")
    for (comparison, outcome), estimate in ci_po.estimate_all(blocks, study, fits).items():
        if outcome in results[comparison].outcomes:
            results[comparison].outcomes[outcome].estimates["ci_po"] = estimate

    findings: list[Finding] = []
    models = []
    beside = {c.action: results.get(i) for i, c in enumerate(study.comparisons) if not c.headline}
    for position, compared in enumerate(study.comparisons):
        measured = None
        if position in results:
            look, against_all = fitted[position].second_look, beside.get(compared.action)
            measured = Measured(results[position], balances[position], look, against_all)
        reporter = Reporter(study, shared.profile, position, measured)
        findings += reporter.findings()
        models += [
            ranked[position, outcome].model
            for outcome in compared.outcomes
            if (position, outcome) in ranked and not reporter.refused(outcome)
        ]
    if shared.clusters:
        findings += cluster_effects.cluster_findings(study, shared, means["clusters"])
    unmatched = [lost for result in results.values() for lost in result.adjustment.unmatched]
    return Summary(with_negative_controls(study, findings), models, unmatched)
