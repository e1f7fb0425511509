"""From a study's predictions to its findings, with a status for every action and outcome."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from liftmart.diagnostics import profiles, status
from liftmart.diagnostics.balance import Balance, balance_weights
from liftmart.diagnostics.feature_means import Weigh, feature_means
from liftmart.effects import ci_po
from liftmart.effects.comparison import ComparisonResult, estimate_comparison
from liftmart.effects.customer_models import CustomerModel
from liftmart.effects.estimate import Estimate, Row
from liftmart.effects.rows import Rows
from liftmart.findings import Finding
from liftmart.learning.models import Fits
from liftmart.passes.block import Block
from liftmart.passes.steps import Blocks, Progress, gather, on, run
from liftmart.passes.study import Study

NAIVE_REASON = "Not adjusted for anything: shown only for contrast."


@dataclass(frozen=True)
class Summary:
    findings: list[Finding]
    customer_models: list[CustomerModel]


def summarise(blocks: Blocks, study: Study, fits: Fits, progress: Progress) -> Summary:
    shared, design = fits.shared, fits.shared.profile.design

    def view(comparison: int, outcome: int = 0) -> Callable[[Block], Rows]:
        return partial(
            Rows, study=study, scale=shared.profile.outcomes, comparison=comparison, outcome=outcome
        )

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
    weighers: dict[Any, Weigh] = {c: weigh(view(c), balance_weights) for c in results}
    for key, found in heterogeneous.items():
        if found.tenths:
            weighers[key] = weigh(
                view(*key), partial(profiles.tenth_weights, found.model, found.tenths)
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
    for comparison in range(len(study.comparisons)):
        result = results.get(comparison)
        balance = Balance(study, design, comparison, means[comparison]) if result else None
        findings += _Reporter(study, fits, comparison, result, balance).findings()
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
    return Summary(findings, [found.model for found in heterogeneous.values()])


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


@dataclass(frozen=True)
class _Reporter:
    study: Study
    fits: Fits
    position: int
    result: ComparisonResult | None
    balance: Balance | None

    def findings(self) -> Iterator[Finding]:
        comparison = self.study.comparisons[self.position]
        for outcome in comparison.outcomes:
            name = self.study.outcomes[outcome].name
            for kind, rows in self._outcome_tables(outcome).items():
                yield from (Finding(kind, comparison.action, name, row) for row in rows)
        if self.result and self.balance and comparison.headline:
            tables = {
                "overlap": [self.result.overlap.row()],
                "propensity": self.result.histogram,
                "balance": self.balance.table(),
            }
            label = self.study.label_of(self.position)
            for kind, rows in tables.items():
                yield from (Finding(kind, comparison.action, label, row) for row in rows)

    def _refusal(self, outcome: int) -> str | None:
        if reason := self.study.outcomes[outcome].unavailable:
            return reason
        if not self.result or not self.balance:
            return status.too_few(*self.fits.shared.profile.arm_sizes[self.position])
        if not self.result.outcomes:
            return status.no_overlap(self.study, self.result.overlap, self.balance)
        found = self.result.outcomes[outcome]
        if found.facts.is_constant:
            return "The outcome is constant: every customer has the same value."
        if not found.estimates["doubly_robust"]:
            return (
                "There is no measure of error: an arm has one cluster, or its outcome never varies."
            )
        return None

    def _outcome_tables(self, outcome: int) -> dict[str, list[Row]]:
        comparison = self.study.comparisons[self.position]
        methods = ["doubly_robust"]
        if comparison.headline:
            methods += ["ci_dml", "naive", *(["ci_po"] if self.study.keys.ci_po else [])]
        refusal = self._refusal(outcome)
        if refusal or not self.result or not self.balance:
            return {"estimates": [self._row(method, None, [refusal or ""]) for method in methods]}
        found = self.result.outcomes[outcome]
        headline = found.estimates["doubly_robust"]
        assert headline is not None
        variance = found.facts.variance / self.fits.shared.profile.outcomes.scale[outcome] ** 2
        closest = self.balance.largest(self.balance.outcome_correlations(outcome, variance))
        doubts = status.doubts_about_comparison(self.study, self.result.overlap, self.balance)
        doubts += status.doubts_about_outcome(headline, found.facts, closest)
        doubts += self.study.outcomes[outcome].doubts
        rows = []
        for method in methods:
            estimate = found.estimates.get(method)
            if estimate and estimate.is_sound:
                rows.append(
                    self._row(method, estimate, [NAIVE_REASON] if method == "naive" else doubts)
                )
            else:
                rows.append(
                    self._row(
                        method, None, [f"Too few customers are left after {method}'s own trimming."]
                    )
                )
        if found.att:
            rows[0] |= found.lift | {"baseline": found.facts.taker_mean - found.att.value}
        tables = {"estimates": rows} | found.tables
        if found.heterogeneity:
            tables |= found.heterogeneity.tables | {"heterogeneity": [found.heterogeneity.summary]}
        return tables

    def _row(self, method: str, estimate: Estimate | None, reasons: list[str]) -> Row:
        comparison = self.study.comparisons[self.position]
        controls, takers = self.fits.shared.profile.arm_sizes[self.position]
        return {
            "method": method if comparison.headline else "doubly_robust_all_customers",
            "estimand": self.study.keys.estimand,
            "comparison": comparison.population,
            "status": "not_estimable" if not estimate else "caution" if reasons else "ok",
            "status_reason": " ".join(reasons) or None,
        } | (estimate.row() if estimate else {"n_treated": takers, "n_control": controls})
