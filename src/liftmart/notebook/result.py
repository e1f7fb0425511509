"""What `estimate` returns."""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.compute as pc

from liftmart.contracts import contracts, schema_of
from liftmart.engines.local.engine import customer_ids
from liftmart.engines.local.table import LocalTable
from liftmart.errors import DataError, nearest
from liftmart.findings import Finding
from liftmart.heterogeneity.customer_rows import SCHEMA, SCORES, Selection, has_effect
from liftmart.notebook.flavours import Flavour, table_alike
from liftmart.notebook.local_marts import LocalMarts
from liftmart.notebook.run_rows import run_rows, sampled_scores
from liftmart.pipeline import Analysis, Pipeline
from liftmart.release import code_version, digest
from liftmart.report.lines import (
    CHOSEN_LISTS,
    ESTIMANDS,
    LISTED_EFFECTS,
    effect_lines,
    policy_lines,
)
from liftmart.report.marts import read_marts
from liftmart.report.render import write_report
from liftmart.spec.analyses import TableSpec
from liftmart.tables.table import Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# These grow with the customers, so the engine makes them. Each has the test for its rows.
CUSTOMER_MARTS: dict[str, Callable[[pa.RecordBatch], pa.Array]] = {
    "htt": has_effect,
    "htt_history": has_effect,
    "customer_scores": has_effect,
    "trimmed_customers": lambda rows: pc.invert(has_effect(rows)),
}
LISTED_FEATURES = 20
EVIDENCE = {
    "difference_in_differences": "effect_curve",
    "instrument": "first_stage",
    "dose": "dose_response",
}
RANKED = "select * from att order by outcome, estimate desc nulls last, action"


class Result:
    """The results of one analysis. Each mart is an attribute, such as `att` or `htt`."""

    def __init__(
        self,
        spec: TableSpec,
        flavour: Flavour,
        pipeline: Pipeline,
        analysis: Analysis,
        others: Table | None,
    ) -> None:
        self._spec, self._convert, self._analysis = spec, flavour.convert, analysis
        self._list: Callable[[Selection], Any] = lambda wanted: wanted.schema.empty_table()
        policy: list[Finding] = []
        if spec.targeting:
            listed = pipeline.predicted_for(analysis.fits, others, True).blocks if others else None
            policy, self._list = pipeline.campaign(analysis, listed)
        self._pipeline = pipeline = replace(pipeline, progress=lambda _: None)
        self._is_local = isinstance(flavour.table, LocalTable)
        run_id = digest(spec.model_dump_json(), code_version())
        self._constants: dict[str, Any] = {"run_id": run_id, "analysis_name": spec.analysis_name}
        self._constants |= {"is_current": True, "is_withdrawn": False}
        scores, findings = sampled_scores(flavour.table, pipeline.layout), analysis.summary.findings
        reviews = partial(pipeline.review, analysis.fits)
        rows = run_rows(
            run_id,
            spec,
            pipeline.layout,
            scores,
            findings,
            policy,
            reviews,
            lambda sql: self._local.query(sql),
        )
        self._local: LocalMarts = LocalMarts(run_id, rows)

    @property
    def marts(self) -> list[str]:
        return sorted(contracts())

    @property
    def features(self) -> list[str]:
        return self._pipeline.study.features

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.marts]

    def __getattr__(self, name: str) -> Any:
        if name not in contracts():
            raise AttributeError(f"A result has no {name!r}.{nearest(name, contracts())}")
        if name in CUSTOMER_MARTS:
            everyone, schema = name == "customer_scores", schema_of(name)
            more = [field for field in SCHEMA if everyone and field.name not in schema.names]
            more = [field for field in more if field.name != "n_takings"]
            selection = Selection(
                pa.schema([*schema, *more]), CUSTOMER_MARTS[name], self._constants
            )
            rows = self._own(self._pipeline.customer_effects(self._analysis, everyone, selection))
        elif name == "recommendations":
            rows = self._own(self._list(Selection(schema_of(name), constants=self._constants)))
        else:
            rows = self._convert(self._local.mart(name))
        setattr(self, name, rows)
        return rows

    def _own(self, rows: Any) -> Any:
        return self._convert(rows) if isinstance(rows, pa.Table) else rows

    def _table_of(self, customers: Any) -> Any:
        return table_alike(customers, self._spec.named_columns, self._is_local)

    def score(self, customers: Any) -> Any:
        """Effects for other customers, who have the same id and feature columns."""
        schema = SCORES.schema.insert(0, pa.field("analysis_name", pa.string()))
        selection = replace(SCORES, schema=schema, constants=self._constants)
        fits, summary = self._analysis.fits, self._analysis.summary
        return self._own(self._pipeline.score(fits, summary, self._table_of(customers), selection))

    def customer_ids(self, customers: Any) -> list[str | None]:
        """The customer_id of each row of a table in memory, by which to join effects to it."""
        table = self._table_of(customers)
        if not isinstance(table, LocalTable):
            raise DataError("A Spark DataFrame's rows have no order. Give the spec an id_column.")
        return list(customer_ids(table, self._pipeline.layout).to_pylist())

    @cached_property
    def _ranked(self) -> list[dict[str, Any]]:
        return list(self._local.query(RANKED).to_pylist())

    def __repr__(self) -> str:
        layout, rows = self._pipeline.layout, self._ranked
        used = [name for name in layout.adjusted_for if name not in self._analysis.summary.left_out]
        more = f" and {len(used) - LISTED_FEATURES:,} more" * (len(used) > LISTED_FEATURES)
        shown = rows[:LISTED_EFFECTS]
        reasons = dict.fromkeys(row["status_reason"] for row in shown if row["status"] == "caution")
        return "\n".join(
            [
                f"{self._spec.analysis_name}: {ESTIMANDS[rows[0]['estimand']]}, from"
                f" {layout.study.n_rows:,} {'units' if layout.panel else 'rows'}",
                *effect_lines(shown),
                *[f"  {len(rows) - len(shown):,} more are in .att."] * (len(rows) > len(shown)),
                *(f"Caution: {reason}" for reason in reasons),
                *(
                    f"{n:,} rows with no {name} are left out."
                    for name, n in layout.missing_values.items()
                    if n
                ),
                *policy_lines(
                    self._local.query(CHOSEN_LISTS).to_pylist() if self._spec.targeting else []
                ),
                f"Adjusted for {', '.join(used[:LISTED_FEATURES]) or 'nothing'}{more}."
                + " Each must have been measured before the action." * bool(used),
                f"See .att, .{EVIDENCE.get(self._spec.design, 'htt')} and the other .marts; .plot()"
                " draws this and .report(path) explains it.",
            ]
        )

    def plot(self) -> Figure:
        """A Matplotlib figure of each effect and its interval."""
        from liftmart.notebook.plot import plot_effects

        naive = self._local.query("select * from att_by_method where method = 'naive'").to_pylist()
        return plot_effects(
            self._ranked, {(r["action"], r["outcome"]): r["estimate"] for r in naive}
        )

    def report(
        self, path: str | os.PathLike[str] = "report.html", currency: str | None = None
    ) -> Path:
        """Writes the HTML file that `liftmart report` would, and gives its path."""
        file = Path(path).expanduser().resolve()
        write_report(read_marts(self._local.query), file, currency)
        return file
