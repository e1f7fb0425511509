"""From a table to findings: plan, pack, fit, predict, estimate. For any design, on any engine.

`analyse` takes the steps in one go. Under dbt each is a model, whose result is stored.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Protocol

from liftmart.arrays import Array
from liftmart.designs.design import Design, Summary
from liftmart.designs.registry import DESIGNS, design_of
from liftmart.errors import DataError
from liftmart.findings import Finding
from liftmart.heterogeneity.customer_rows import EVERY_ROW, SCORES, CustomerRows, Selection
from liftmart.inference.q_values import add_q_values
from liftmart.inference.segments import inherit_cautions
from liftmart.learning.fitting import Trainer
from liftmart.learning.models import Fits, SparkMl
from liftmart.learning.review import review_models
from liftmart.passes.block import Block
from liftmart.passes.steps import Blocks, Progress, run
from liftmart.passes.study import Study
from liftmart.spec.analyses import TableSpec
from liftmart.tables.layout import Layout
from liftmart.tables.scoring import scoring_layout
from liftmart.tables.table import Table
from liftmart.targeting import listing
from liftmart.targeting.campaign import plan_campaign
from liftmart.targeting.customers import unlike_anyone
from liftmart.targeting.offers import open_market
from liftmart.targeting.prices import with_targeting
from liftmart.targeting.resemblance import resemblance


class Engine(Protocol):
    @property
    def spark_ml(self) -> SparkMl | None: ...

    def pack(self, table: Any, layout: Layout, for_scoring: bool = False) -> Blocks:
        """The blocks of one of its own tables, ready to be read many times."""


def plan(table: Table, spec: TableSpec) -> Layout:
    return with_targeting(DESIGNS[spec.design].plan(table, spec))


@dataclass(frozen=True)
class Analysis:
    fits: Fits
    predicted: Blocks
    summary: Summary


@dataclass(frozen=True)
class Pipeline:
    layout: Layout
    blocks: Blocks
    engine: Engine
    progress: Progress = lambda _: None

    @property
    def study(self) -> Study:
        return self.layout.study

    @property
    def design(self) -> Design:
        return design_of(self.study)

    def analyse(self) -> Analysis:
        fits = self.fit()
        predicted = self.predict(fits).kept()
        return Analysis(fits, predicted, self.estimate(fits, predicted))

    def fit(self) -> Fits:
        trainer = Trainer.of(self.blocks, self.study, self.progress, self.engine.spark_ml)
        return self.design.fit(trainer)

    def predict(self, fits: Fits) -> Blocks:
        self.progress("predicting out of fold")
        spark_ml = self.engine.spark_ml
        blocks = spark_ml.with_predictions(self.blocks, fits) if spark_ml else self.blocks
        predict, layout = self.design.predict, self.layout
        ranges = fits.shared.profile.ranges if self.study.is_list else None

        def annotate(block: Block) -> dict[str, Array]:
            unlike = {} if ranges is None else unlike_anyone(block, layout, ranges)
            return predict(block, layout.study, fits) | unlike

        return blocks.annotated(annotate)

    def estimate(self, fits: Fits, predicted: Blocks) -> Summary:
        summary = self.design.estimate(predicted, self.study, fits, self.progress)
        add_q_values(summary.findings)
        estimates = [finding for finding in summary.findings if finding.kind == "estimates"]
        if self.study.is_placebo:
            return replace(summary, findings=[one._replace(kind="placebo") for one in estimates])
        for row in (finding.values for finding in estimates):
            row.setdefault("design", self.study.design)
            row["is_headline"] = row["method"] == self.design.headline
            if self.study.is_weighted:  # the rows are not the customers
                row["can_be_totalled"] = False
        inherit_cautions(summary.findings)
        return summary

    def review(self, fits: Fits) -> list[Finding]:
        self.progress("reviewing the models")
        return list(review_models(self.blocks, self.study, fits, self.engine.spark_ml))

    def customer_effects(
        self, analysis: Analysis, everyone: bool, selection: Selection = EVERY_ROW
    ) -> Any:
        """As one of the engine's tables."""
        study, fits, summary = self.study, analysis.fits, analysis.summary
        described = [fit.comparison for fit in fits.comparisons if self.design.describes_customers]
        has_others = everyone and summary.customer_models and self.layout.has_bystanders
        make = CustomerRows(
            self.layout,
            fits.shared.profile.outcomes,
            [c for c in described if study.comparisons[c].headline],
            summary.customer_models,
            summary.unmatched,
            everyone,
            partial(self.design.predict, study=study, fits=fits) if has_others else None,
        )
        blocks = analysis.predicted if has_others else analysis.predicted.without_features()
        return blocks.rows(lambda block: map(selection.of, make(block)), selection.schema)

    def campaign(
        self, analysis: Analysis, others: Blocks | None
    ) -> tuple[list[Finding], Callable[[Selection], Any]]:
        """What the list is worth, and how to get it. `others` are the customers to decide for."""
        self.progress("choosing whom to treat")
        fits, study, summary = analysis.fits, analysis.predicted, analysis.summary
        steps = open_market(
            self.layout, fits, summary.findings, summary.customer_models, summary.unmatched
        )
        market, listed = run(study.without_features(), steps), others or study
        # An event study's list is of its own customers, on a later day.
        if others and not self.study.windows:
            varying = fits.shared.profile.expansion.plain
            market = replace(market, resemblance=resemblance(study, others, varying))
        made = plan_campaign(self.layout, market, study, listed)
        make = partial(listing.list_rows, market, made.policy)
        return made.findings, lambda wanted: market.needed(listed).rows(
            lambda block: map(wanted.of, make(block)), wanted.schema
        )

    def predicted_for(self, fits: Fits, customers: Table, is_list: bool) -> Pipeline:
        """That of customers whom the study never saw, with their predictions in its blocks."""
        layout = scoring_layout(self.layout, customers, is_list)
        fresh = replace(self, layout=layout, blocks=self.engine.pack(customers, layout, True))
        return replace(fresh, blocks=fresh.predict(fits).kept())

    def score(
        self, fits: Fits, summary: Summary, customers: Table, selection: Selection = SCORES
    ) -> Any:
        """The same for customers that the study never saw."""
        if not summary.customer_models:
            raise DataError("This analysis has no model of customer effects to score with.")
        fresh = self.predicted_for(fits, customers, is_list=False)
        analysis = Analysis(fits, fresh.blocks, replace(summary, unmatched=()))
        return fresh.customer_effects(analysis, True, selection)
