"""One dbt command's work on liftmart's runs: plan, build each step, publish, give the verdict."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from dbt.contracts.graph.nodes import ModelNode
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from dbt.adapters.sparkpy.command import Command
from dbt.adapters.sparkpy.nodes import PACKAGE, Nodes, is_inlined
from dbt.adapters.sparkpy.python_models import call_model, plain_errors
from liftmart.catalog.schema import Catalog
from liftmart.progress import announce
from liftmart.text import literal
from liftmart.warehouse import plan, publishing
from liftmart.warehouse.run_builder import RunBuilder, Step

THIS_RUN = "'this_run'"  # stands for the run's id in a model's compiled SQL
PER_RUN = "liftmart_per_run"
PLAN, LEDGER, VERDICT = "liftmart_plan", "liftmart_ledger", "liftmart_verdict"


@dataclass
class Build:
    _nodes: Nodes
    _catalog_of: Callable[[str], Catalog]
    _cancelled: threading.Event
    _command: Command
    _builder: RunBuilder | None = None
    _done: set[str] = field(default_factory=set)
    _lock: threading.RLock = field(default_factory=threading.RLock)

    @property
    def _catalog(self) -> Catalog:
        return self._catalog_of(self._nodes.named(PLAN).schema)

    @property
    def has_only_first_runs(self) -> bool:
        return bool(
            self._builder and self._builder.has_only_first_runs and not self._command.retried
        )

    def _call(self, node: ModelNode, read: Callable[[str], DataFrame] | None = None) -> DataFrame:
        spark = self._catalog.spark
        read = read or partial(self._nodes.read, spark, node)
        with plain_errors():
            frame: DataFrame = call_model(self._nodes.compiled(node), spark, read)
        return frame

    def plan(self, is_fresh_start: bool = True) -> RunBuilder:
        """No command trusts an earlier one's plan: specs, vars or rows may have changed since."""
        with self._lock, plain_errors():
            if self._builder is None or is_fresh_start:
                runs = None if self._command.is_trial else self._call(self._nodes.named(PLAN))
                plan.store(self._catalog, runs, is_fresh_start)
                self._builder = RunBuilder(self._catalog, self._cancelled)
                self._done |= {PLAN} if is_fresh_start else set()
            return self._builder

    def step(self, unique_id: str, code: str) -> int:
        """Returns how many runs it was built for."""
        builder, node = self.plan(is_fresh_start=False), self._nodes[unique_id]
        spark = self._catalog.spark

        def build(run_id: str) -> DataFrame | None:
            if node.language == "sql":
                return spark.sql(self._nodes.sql(node, code).replace(THIS_RUN, literal(run_id)))

            def of_this_run(ref: str) -> DataFrame:
                rows = self._nodes.read(spark, node, ref)
                return rows.where(F.col("run_id") == run_id) if "run_id" in rows.columns else rows

            frame: DataFrame | None = call_model(code, spark, of_this_run)
            return frame

        def as_step(model: ModelNode) -> Step:
            return Step(model.alias, model.config.meta.get("kinds"))

        parents = self._nodes.parents(node)
        views = [parent for parent in parents if is_inlined(parent)]
        parents += [above for view in views for above in self._nodes.ancestors(view)]
        upstream = [as_step(parent) for parent in parents if parent.config.materialized == PER_RUN]
        reads_inputs = node.language != "sql" or bool(views)
        return builder.build(as_step(node), upstream, build, reads_inputs)

    def commit(self) -> None:
        self.plan(is_fresh_start=False)
        events = None if self._command.is_trial else self._call(self._nodes.named(LEDGER))
        with plain_errors():
            publishing.commit(self._catalog, events)
        self._done.add(LEDGER)

    def verdict(self) -> None:
        if self._command.is_trial:
            return announce("Under --empty or --sample, liftmart fits and publishes nothing.")
        if self._command.retried and PLAN not in self._done:
            self._start_over()
        self.plan(is_fresh_start=False)
        spark, node = self._catalog.spark, self._nodes.named(VERDICT)

        def read(ref: str) -> DataFrame:
            mart = self._nodes.parents_by_ref(node)[ref]
            if mart.unique_id in self._done:  # just built, so it need not be compiled again
                return spark.table(str(mart.relation_name))
            return self._nodes.read(spark, node, ref)

        self._call(node, read)

    def _start_over(self) -> None:
        """A run's failure fails only the verdict, so that is all that dbt retry would repeat."""
        self.plan()
        for node in self._nodes.ancestors(self._nodes.named(LEDGER)):
            if node.config.materialized == PER_RUN:
                self.step(node.unique_id, self._nodes.compiled(node))
        self.commit()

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
