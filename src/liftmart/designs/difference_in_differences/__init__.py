"""Units began at different times, and would otherwise have followed the same trend."""

from collections.abc import Sequence
from typing import cast

from liftmart.arrays import Array
from liftmart.designs.design import Summary
from liftmart.designs.difference_in_differences.calendar import plan_panel
from liftmart.designs.difference_in_differences.evidence import METHOD
from liftmart.designs.difference_in_differences.models import PanelFits, PanelTrainer
from liftmart.designs.difference_in_differences.panel import Setup
from liftmart.designs.difference_in_differences.results import PanelResult
from liftmart.errors import DataError
from liftmart.findings import findings_of
from liftmart.learning.fitting import Trainer
from liftmart.learning.models import Fits, SharedFits
from liftmart.passes.block import Block
from liftmart.passes.steps import Blocks, Progress, gather, run
from liftmart.passes.study import Study
from liftmart.spec.panel import PanelSpec
from liftmart.tables.layout import Layout, Treatment
from liftmart.tables.planning import Planner, actions_of
from liftmart.tables.table import Table


class DifferenceInDifferences:
    headline = METHOD
    comparison_fits = PanelFits
    describes_customers = False

    def plan(self, table: Table, spec: PanelSpec) -> Layout:
        planner = Planner.of(table, spec)
        time, first = (planner.roles.others.get(key) for key in spec.role_keys[1:])
        assert time
        panel, coded = plan_panel(planner.table, time, first)
        _check_keys(planner, time, first)
        treatments = [Treatment(column=first, is_everyone=True)] if first else planner.treatments()
        layout = planner.layout(treatments, actions_of(treatments))
        setup = Setup(
            panel=panel,
            control_group=spec.control_group,
            missing_periods=spec.missing_periods,
            columns=layout.columns,
            unnamed=[
                c.name for c in layout.study.unsettled if c.name not in planner.roles.segments
            ],
        )
        return layout.model_copy(
            update={"panel": panel, "coded": coded, "duplicate_ids": 0}
        ).with_study(
            design_keys=setup.model_dump(mode="json"),
            keys=layout.study.keys.for_averages(),
            n_rows=planner.n_ids,
            n_periods=len(panel.periods),
            n_numbers=0,
            codes=[],
            unsettled=[],
        )

    def fit(self, trainer: Trainer) -> Fits:
        setup, comparisons = Setup.of(trainer.study), range(len(trainer.study.comparisons))
        fitted = [PanelTrainer(trainer, setup, comparison).fit() for comparison in comparisons]
        return Fits(shared=SharedFits(profile=trainer.profile), comparisons=fitted)

    def predict(self, block: Block, study: Study, fits: Fits) -> dict[str, Array]:
        parts = (fit.predict(block, study) for fit in cast(Sequence[PanelFits], fits.comparisons))
        return {name: array for part in parts for name, array in part.items()}

    def estimate(self, blocks: Blocks, study: Study, fits: Fits, progress: Progress) -> Summary:
        progress("estimating effects")
        setup, fitted = Setup.of(study), cast(Sequence[PanelFits], fits.comparisons)
        computations = {
            (compared.action, study.outcomes[k].name): PanelResult(study, setup, fit, k).tables()
            for fit, compared in zip(fitted, study.comparisons, strict=True)
            for k in compared.outcomes
        }
        tables = run(blocks.without_features(), gather(computations))
        left_out = [name for name in fitted[0].left_out if all(name in f.left_out for f in fitted)]
        return Summary(findings_of(tables), left_out=left_out)


def _check_keys(planner: Planner, time: str, first: str | None) -> None:
    table, unit, cluster = planner.table, planner.roles.id, planner.roles.cluster
    assert unit
    if repeats := planner.n_used - table.count_distinct([unit, time]):
        raise DataError(
            f"{repeats:,} rows repeat the {unit!r} and {time!r} of another. A panel has one row for"
            " each unit and period: add them up first."
        )
    if cluster and cluster != unit and table.count_distinct([unit, cluster]) > planner.n_ids:
        raise DataError(
            f"cluster_column: {cluster!r} changes within a unit. Give each unit one cluster, such"
            " as that of its first period."
        )
