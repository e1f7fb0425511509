"""One dbt command's work on liftmart's runs: plan, build each step, publish, give the verdict."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from dbt.contracts.graph.nodes import ModelNode
from pyspark.sql import DataFrame

from dbt.adapters.sparkpy.command import Command
from dbt.adapters.sparkpy.nodes import PACKAGE, Nodes, is_inlined
from dbt.adapters.sparkpy.python_models import call_model, plain_errors
from liftmart.catalog.schema import Catalog
from liftmart.engines.spark.frames import Dataset, Output
from liftmart.learning.trees_library import has_lightgbm
from liftmart.outlets.settings import Outlet
from liftmart.progress import announce
from liftmart.text import literal
from liftmart.warehouse import plan, publishing
from liftmart.warehouse.copying import copy_marts
from liftmart.warehouse.input_states import with_versions
from liftmart.warehouse.run_builder import NO_RUN, RunBuilder, Step

THIS_RUN = "'this_run'"  # stands for the run's id in a model's compiled SQL
PER_RUN = "liftmart_per_run"
PLAN, LEDGER, VERDICT = "liftmart_plan", "liftmart_ledger", "liftmart_verdict"


@dataclass
class Build:
    _nodes: Nodes
    _catalog_of: Callable[[str], Catalog]
    _cancelled: threading.Event
    _command: Command
    _outlets: list[Outlet]
    _builder: RunBuilder | None = None
    _done: set[str] = field(default_factory=set)
    _lock: threading.RLock = field(default_factory=threading.RLock)

    @property
    def _catalog(self) -> Catalog:
        return self._catalog_of(self._nodes.named(PLAN).schema)

    @property
    def has_only_first_runs(self) -> bool:
        if self._builder is None or self._command.retried or self._command.is_trial:
            return False
        return not any(run["reference_run_id"] for run in self._builder.pending)

    def _ref(self, node: ModelNode, run_id: str | None, ref: str) -> Dataset:
        """What a Python model's ref gives. That of a step holds one run's rows."""
        parent, spark = self._nodes.parents_by_ref(node)[ref], self._catalog.spark
        if self._builder and parent.name == PLAN:
            return self._builder.plan.where(run_id=run_id) if run_id else self._builder.plan
        if self._builder and run_id and parent.config.materialized == PER_RUN:
            return self._builder.rows(parent.alias, run_id)
        if parent.unique_id in self._done:  # a mart that was just built need not be compiled again
            return Dataset(spark, lambda: spark.table(str(parent.relation_name)))
        return Dataset(spark, lambda: self._query(self._nodes.select(node, ref), run_id))

    def _query(self, sql: str, run_id: str | None) -> DataFrame:
        runs = self._builder.pending if self._builder else []
        states = [state for run in runs if run["run_id"] == run_id for state in run["states"]]
        return self._catalog.spark.sql(with_versions(sql, states))

    def _call(self, name: str) -> Any:
        node = self._nodes.named(name)
        with plain_errors():
            return call_model(
                self._nodes.compiled(node), self._catalog.spark, partial(self._ref, node, None)
            )

    def plan(self, is_fresh_start: bool = True) -> RunBuilder:
        """No command trusts an earlier one's plan: specs, vars or rows may have changed since."""
        with self._lock, plain_errors():
            if self._builder is None or is_fresh_start:
                runs = None if self._command.is_trial else self._call(PLAN)
                stored = plan.store(self._catalog, runs, is_fresh_start)
                self._builder = RunBuilder(self._catalog, stored, self._cancelled)
                self._done |= {PLAN} if is_fresh_start else set()
                if self._builder.pending:  # it takes a second or two, which Spark's steps can hide
                    threading.Thread(target=has_lightgbm).start()
            return self._builder

    def step(self, unique_id: str, code: str) -> int:
        """Returns how many runs it was built for."""
        builder, node = self.plan(is_fresh_start=False), self._nodes[unique_id]
        spark = self._catalog.spark

        def build(run_id: str) -> Output | None:
            if node.language == "sql":
                return self._query(
                    self._nodes.sql(node, code).replace(THIS_RUN, literal(run_id)), run_id
                )
            return call_model(code, spark, partial(self._ref, node, run_id))

        def as_step(model: ModelNode) -> Step:
            return Step(model.alias, *map(model.config.meta.get, ("kinds", "stores")))

        parents = self._nodes.parents(node)
        views = [parent for parent in parents if is_inlined(parent)]
        parents += [above for view in views for above in self._nodes.ancestors(view)]
        upstream = [as_step(parent) for parent in parents if parent.config.materialized == PER_RUN]
        reads_inputs = node.config.meta.get("reads_inputs", node.language != "sql" or bool(views))
        if self._command.is_trial:
            build(NO_RUN)  # to check its SQL
        return builder.build(as_step(node), upstream, build, reads_inputs)

    def commit(self) -> None:
        self.plan(is_fresh_start=False)
        events = None if self._command.is_trial else self._call(LEDGER)
        with plain_errors():
            publishing.commit(self._catalog, events)
        self._done.add(LEDGER)

    def verdict(self) -> None:
        if self._command.is_trial:
            return announce("Under --empty or --sample, liftmart fits and publishes nothing.")
        if self._command.retried and PLAN not in self._done:
            self._start_over()
        self.plan(is_fresh_start=False)
        self._call(VERDICT)

    def _start_over(self) -> None:
        """A run's failure fails only the verdict, so that is all that dbt retry would repeat."""
        self.plan()
        for node in self._nodes.ancestors(self._nodes.named(LEDGER)):
            if node.config.materialized == PER_RUN:
                self.step(node.unique_id, self._nodes.compiled(node))
        self.commit()
        self.copy_marts()

    def copy_marts(self) -> None:
        if not self._command.is_trial:
            with plain_errors():
                copy_marts(self._catalog, self._outlets, announce)

    def finished(self, unique_id: str) -> None:
        """A selection that publishes but leaves the verdict out gets it from its last mart."""
        selected = {name for name in self._command.selected if name.startswith(PACKAGE)}
        hooked = {name for name in selected if self._nodes[name].config.meta.get("concludes")}
        with self._lock:
            self._done.add(unique_id)
            is_last = hooked <= self._done and PACKAGE + VERDICT not in selected
        # The ledger alone is one of a scheduler's tasks, and failing would hold back the marts.
        has_published = LEDGER in self._done and len(selected) > 1
        if is_last and (has_published or self._command.retried):
            self.verdict()
