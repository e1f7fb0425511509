"""From a study's predictions to its findings, with a status for every action and outcome."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from liftmart.diagnostics import profiles
from liftmart.diagnostics.balance import Balance, balance_weights
from liftmart.diagnostics.feature_means import Weigh, feature_means
from liftmart.effects import ci_po
from liftmart.effects.adjustment import Unmatched
from liftmart.effects.comparison import estimate_comparison
from liftmart.effects.customer_models import CustomerModel
from liftmart.effects.reporting import Measured, Reporter
from liftmart.effects.rows import Rows
from liftmart.findings import Finding
from liftmart.learning.models import Fits
from liftmart.passes.block import Block
from liftmart.passes.steps import Blocks, Progress, gather, on, run
from liftmart.passes.study import Study


@dataclass(frozen=True)
class Summary:
    findings: list[Finding]
    customer_models: list[CustomerModel]
    unmatched: list[Unmatched]


def summarise(blocks: Blocks, study: Study, fits: Fits, progress: Progress) -> Summary:
    shared, design = fits.shared, fits.shared.profile.design

    def view(comparison: int, outcome: int = 0) -> partial[Rows]:
        scale = shared.profile.outcomes
        return partial(Rows, study=study, scale=scale, comparison=comparison, outcome=outcome)

    def weigh(rows_of: Callable[[Block], Rows], weights: Callable[[Rows], Any]) -> Weigh:
        return lambda block: weights(rows_of(block))

    progress("estimating effects")
    results = run(
        blocks.without_features(),
        gather(
            {
                f.comparison: on(view(f.comparison), estimate_comparison(study, shared, f))
                for f in fits.comparisons
            }
        ),
    )
    heterogeneous = {
        (comparison, outcome): found.heterogeneity
        for comparison, result in results.items()
        for outcome, found in result.outcomes.items()
        if found.heterogeneity
    }
    progress("checking balance")
    weighers: dict[Any, Weigh] = {}
    for comparison, result in results.items():
        own = {outcome: found.adjustment for outcome, found in result.outcomes.items()}
        weights = partial(balance_weights, result.adjustment, own)
        weighers[comparison] = weigh(view(comparison), weights)
    for key, ranked in heterogeneous.items():
        if ranked.tenths:
            rows_of = partial(view(*key), adjustment=results[key[0]].adjustment)
            weighers[key] = weigh(
                rows_of, partial(profiles.tenth_weights, ranked.model, ranked.tenths)
            )
    if shared.clusters:
        weighers["clusters"] = partial(
            profiles.cluster_weights, study.keys.heterogeneity.hyperparams.n_clusters
        )
    means = run(blocks, feature_means(design, weighers))
    if study.keys.ci_po:
        progress("bootstrapping ci_po")
    for (comparison, outcome), estimate in ci_po.estimate_all(blocks, study, fits).items():
        if outcome in results[comparison].outcomes:
            results[comparison].outcomes[outcome].estimates["ci_po"] = estimate

    for key, found in heterogeneous.items():
        if found.tenths:
            found.tables["tenths"] = profiles.tenth_table(study, design, key[0], means[key])
    findings: list[Finding] = []
    looks, models = {fit.comparison: fit.second_look for fit in fits.comparisons}, []
    beside = {c.action: results.get(i) for i, c in enumerate(study.comparisons) if not c.headline}
    for position, compared in enumerate(study.comparisons):
        measured = None
        if position in results:
            balance = Balance(study, design, position, means[position])
            measured = Measured(
                results[position], balance, looks[position], beside.get(compared.action)
            )
        reporter = Reporter(study, shared.profile, position, measured)
        findings += reporter.findings()
        models += [
            heterogeneous[position, outcome].model
            for outcome in compared.outcomes
            if (position, outcome) in heterogeneous and not reporter.refused(outcome)
        ]
    if shared.clusters:
        shares = shared.clusters.explained
        findings += [
            Finding(
                "explained_variance",
                None,
                None,
                {"component": i + 1, "share": share, "cumulative_share": total},
            )
            for i, (share, total) in enumerate(zip(shares, shares.cumsum(), strict=True))
        ]
        findings += [
            Finding("cluster_profiles", None, None, row)
            for row in profiles.cluster_table(study, design, means["clusters"])
        ]
    add_q_values(findings)
    if study.is_placebo:
        findings = [
            finding._replace(kind="placebo") for finding in findings if finding.kind == "estimates"
        ]
    unmatched = [lost for result in results.values() for lost in result.adjustment.unmatched]
    return Summary(findings, models, unmatched)


def add_q_values(findings: list[Finding]) -> None:
    """Benjamini-Hochberg over the actions, for each outcome and method."""
    families = defaultdict(list)
    for finding in findings:
        if finding.kind == "estimates" and "p_value" in finding.values:
            families[finding.outcome, finding.values["method"]].append(finding.values)
    for rows in families.values():
        rows.sort(key=lambda row: -row["p_value"])
        scaled = [row["p_value"] * len(rows) / (len(rows) - i) for i, row in enumerate(rows)]
        for row, q_value in zip(rows, np.minimum.accumulate(scaled), strict=True):
            row["q_value"] = q_value
