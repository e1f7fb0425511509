"""The action is an amount, and the features hold whatever drove both it and the outcome."""

from collections.abc import Sequence
from functools import partial
from typing import cast

from liftmart.arrays import Array
from liftmart.designs.design import Summary
from liftmart.designs.dose.models import DoseFits, fit_doses
from liftmart.designs.dose.results import METHOD, DoseResult
from liftmart.errors import SpecError
from liftmart.findings import findings_of
from liftmart.inference.rows import Rows
from liftmart.learning import anchors, predictions
from liftmart.learning.models import Fits
from liftmart.passes.block import Block
from liftmart.passes.steps import Blocks, Progress, gather, on, run
from liftmart.passes.study import Study
from liftmart.spec.dose import DoseSpec
from liftmart.tables.layout import Layout, Treatment
from liftmart.tables.planning import Action, Planner
from liftmart.tables.table import Table


class Dose:
    headline = METHOD
    comparison_fits = DoseFits
    describes_customers = False
    fit = staticmethod(fit_doses)

    def plan(self, table: Table, spec: DoseSpec) -> Layout:
        planner = Planner.of(table, spec)
        names = planner.roles.treatments
        for name in names:
            if not table.is_number(name) or table.is_time(name):
                raise SpecError(
                    f"treatment_column: a dose must be a number, but {name!r} is of type"
                    f" {table.type_name(name)}. Write 10% as 10, and no dose as 0."
                )
        layout = planner.layout(
            [Treatment(column=name, is_everyone=True) for name in names],
            [Action(name, (j, 1), name) for j, name in enumerate(names)],
        )
        return layout.with_study(keys=layout.study.keys.for_averages())

    def predict(self, block: Block, study: Study, fits: Fits) -> dict[str, Array]:
        z = fits.shared.profile.expansion.expand(block.x)
        chosen = {pair for fit in _comparisons_of(fits) for pair in fit.columns}
        products = {anchors.label(pair): z[pair[0]] * z[pair[1]] for pair in sorted(chosen)}
        return predictions.predict(block, study, fits, z) | products

    def estimate(self, blocks: Blocks, study: Study, fits: Fits, progress: Progress) -> Summary:
        progress("estimating effects")
        profile, fitted = fits.shared.profile, {f.comparison: f for f in _comparisons_of(fits)}
        computations = {
            (compared.action, study.outcomes[k].name): on(
                partial(Rows, study=study, scale=profile.outcomes, comparison=c, outcome=k),
                DoseResult(study, profile, c, k, fitted.get(c)).tables(),
            )
            for c, compared in enumerate(study.comparisons)
            for k in compared.outcomes[:-1]
        }
        return Summary(findings_of(run(blocks.without_features(), gather(computations))))


def _comparisons_of(fits: Fits) -> Sequence[DoseFits]:
    return cast(Sequence[DoseFits], fits.comparisons)
