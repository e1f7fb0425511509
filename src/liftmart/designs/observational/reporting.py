"""One comparison's findings, with a status for each outcome."""

from collections.abc import Iterator
from dataclasses import dataclass

from liftmart.designs.observational import readings, status
from liftmart.designs.observational.comparison import ComparisonResult
from liftmart.designs.observational.doubly_robust import METHOD
from liftmart.designs.observational.fits import SecondLook
from liftmart.doubts import Doubt, verdict
from liftmart.findings import Finding, Row
from liftmart.inference import cautions
from liftmart.inference.balance import Balance
from liftmart.inference.estimate import Estimate
from liftmart.inference.suspect_columns import of_columns
from liftmart.learning.profile import Profile
from liftmart.passes.study import Study


@dataclass(frozen=True)
class Measured:
    """What there is for a comparison with enough customers to be fitted."""

    result: ComparisonResult
    balance: Balance
    look: SecondLook
    against_all: ComparisonResult | None  # beside an active comparison


@dataclass(frozen=True)
class Reporter:
    study: Study
    profile: Profile
    position: int
    measured: Measured | None

    def refused(self, outcome: int) -> bool:
        return any(doubt.refuses for doubt in self._doubts(outcome))

    def findings(self) -> Iterator[Finding]:
        comparison = self.study.comparisons[self.position]
        for outcome in comparison.outcomes:
            name = self.study.outcomes[outcome].name
            for kind, rows in self._outcome_tables(outcome).items():
                yield from (Finding(kind, comparison.action, name, row) for row in rows)
        if self.measured and comparison.headline:
            later = (found.share_taking_later for found in self.measured.result.outcomes.values())
            for share in [share for share in later if share is not None][:1]:
                values = {"share_of_controls_taking_later": share}
                yield Finding("later_takers", comparison.action, None, values)
            tables = {
                "overlap": [self.measured.result.overlap.row()],
                "propensity": self.measured.result.histogram,
                "balance": self.measured.balance.table(self.profile.outcomes.scale),
            }
            label = self.study.label_of(self.position)
            for kind, rows in tables.items():
                yield from (Finding(kind, comparison.action, label, row) for row in rows)

    def _doubts(self, outcome: int) -> list[Doubt]:
        study, described = self.study, self.study.outcomes[outcome]
        if refusals := cautions.refusals_beforehand(study, self.position, outcome):
            return refusals
        if not self.measured:
            return [cautions.too_few(*self.profile.arm_sizes[self.position])]
        result, balance = self.measured.result, self.measured.balance
        if not result.outcomes:
            suspects = self.profile.suspects.get(outcome, [])
            return [status.no_overlap(study, result.overlap, balance, result.codes, suspects)]
        found = result.outcomes[outcome]
        headline, facts = found.estimates[METHOD], found.facts
        if facts.is_constant or not headline:
            return [cautions.CONSTANT if facts.is_constant else cautions.NO_ERROR]
        scale, is_paced = self.profile.outcomes.scale[outcome], found.adjustment.is_paced
        closest = balance.largest(balance.outcome_correlations(outcome, facts.variance / scale**2))
        faults = [*study.comparisons[self.position].faults, *described.faults]
        faults = [fault for fault in faults if fault.outcome in (None, described.name)]
        share = headline.n_treated / study.n_rows
        doubts = [
            *of_columns(self.measured.look.readings.get(outcome), headline),
            *cautions.copied_rows(self.profile.copied_share),
            *cautions.missing_code(described.name, facts.odd_value, headline),
            *status.doubts_about_comparison(study, result.overlap, balance, result.codes, is_paced),
            *cautions.doubts_about_outcome(headline, facts, closest),
            status.imbalance(balance, outcome, scale),
            *described.doubts,
            *found.doubts,
            *(
                fault.for_result(headline.value, found.correction, facts.taker_mean, share)
                for fault in faults
            ),
        ]
        pace, beside = self.measured.look.pace, self.measured.against_all
        may_be_fee = (
            pace and pace.basket.stands_alone and study.comparisons[self.position].is_default
        )
        if may_be_fee and beside and beside.outcomes:
            doubts += readings.of_purchase(beside.outcomes[outcome].estimates[METHOD], headline)
        if study.keys.estimand == "ATE":
            doubts.append(status.borrowed_correction(found.correction))
        return [doubt for doubt in doubts if doubt.matters(headline.value, headline.std_error)]

    def _outcome_tables(self, outcome: int) -> dict[str, list[Row]]:
        methods, doubts = [METHOD], self._doubts(outcome)
        if self.study.comparisons[self.position].headline:
            methods += ["ci_dml", "naive", *(["ci_po"] if self.study.keys.ci_po else [])]
        if not self.measured or any(doubt.refuses for doubt in doubts):
            return {"estimates": [self._row(outcome, method, None, doubts) for method in methods]}
        found, rows = self.measured.result.outcomes[outcome], []
        for method in methods:
            estimate, own = (
                found.estimates.get(method),
                [cautions.NAIVE] if method == "naive" else doubts,
            )
            if not (estimate and estimate.is_sound):
                message = f"Too few customers are left after {method}'s own trimming."
                estimate, own = (
                    None,
                    [cautions.refusal("too_few_customers", message, cautions.NAIVE.remedy)],
                )
            elif method in ("ci_dml", "ci_po"):  # they have no such step of their own
                estimate = estimate.moved(found.correction)
            rows.append(self._row(outcome, method, estimate, own))
        if found.att:
            rows[0] |= found.lift | {"baseline": found.facts.baseline(found.att.value)}
        tables = {"estimates": rows} | found.tables
        if found.heterogeneity:
            tables |= found.heterogeneity.tables | {"heterogeneity": [found.heterogeneity.summary]}
        return tables

    def _row(self, outcome: int, method: str, found: Estimate | None, doubts: list[Doubt]) -> Row:
        comparison = self.study.comparisons[self.position]
        controls, takers = self.profile.arm_sizes[self.position]
        return (
            {
                "method": method if comparison.headline else f"{METHOD}_all_customers",
                "estimand": self.study.keys.estimand,
                "comparison": comparison.population,
                "is_rate": outcome in self.profile.outcomes.rates,
            }
            | verdict(doubts)
            | (found.row() if found else {"n_treated": takers, "n_control": controls})
        )
