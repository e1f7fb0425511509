"""Builds one model for each pending run. An error fails that run and leaves the others alone."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import pyarrow as pa
from pyspark.sql.types import StructType

from liftmart.catalog.run_table import RunTable
from liftmart.catalog.schema import Catalog, declared
from liftmart.engines.spark.frames import (
    Dataset,
    Output,
    local_rows,
    schema_of,
    struct,
)
from liftmart.errors import LiftmartError, SpecError, describe
from liftmart.progress import working_on
from liftmart.release import code_version
from liftmart.warehouse.input_states import check_unchanged
from liftmart.warehouse.run import Run, read_runs
from liftmart.warehouse.upkeep import FAILURES

QUERIES_AT_ONCE = 2
NO_RUN = "none"  # matches no row, so a model built for it shows only its columns


def failures(catalog: Catalog) -> dict[str, str]:
    """This build's errors, by run. The plan clears them, so a failed run is tried again."""
    table = RunTable(catalog, FAILURES)
    return {run_id: table.rows(run_id).records()[0]["reason"] for run_id in table.partitions()}


class Step(NamedTuple):
    """A model, and the kinds of run that it is built for; None is every kind."""

    name: str
    kinds: list[str] | None
    columns: str | None = None  # as SQL declares them; a Python model gives its own

    def is_for(self, run: Run) -> bool:
        return not self.kinds or run["kind"] in self.kinds


class RunBuilder:
    """For one build, after its plan. It remembers what is built: the metastore is slow to ask."""

    def __init__(self, catalog: Catalog, plan: Dataset, cancelled: threading.Event) -> None:
        self._catalog, self.plan, self._cancelled = catalog, plan, cancelled
        self.pending = [run for run in read_runs(plan) if run["is_pending"]]
        self._failed = set(failures(catalog))
        self._built: dict[str, set[str]] = {}
        self._recording = threading.Lock()

    def _runs_in(self, name: str) -> set[str]:
        if name not in self._built:
            self._built.setdefault(name, RunTable(self._catalog, name).partitions())
        return self._built[name]

    def rows(self, name: str, run_id: str) -> Dataset:
        """One run's rows of an earlier step, which are none if that step is not for it."""
        stored = RunTable(self._catalog, name).rows(run_id)
        if run_id != NO_RUN and run_id in self._runs_in(name):
            return stored
        return replace(stored, read=lambda *_: pa.table({}))

    def build(
        self,
        step: Step,
        upstream: list[Step],
        build: Callable[[str], Output | None],
        reads_inputs: bool,
    ) -> int:
        """Returns how many runs were built. `build` gives None for a run that is to stop here."""
        table = RunTable(self._catalog, step.name)
        if not table.is_shaped_by(code_version()):
            empty = None if step.columns else build(NO_RUN)
            table.shape(
                struct(step.columns or "") if empty is None else schema_of(empty), code_version()
            )

        def is_due(run: Run) -> bool:
            run_id = run["run_id"]
            if not step.is_for(run) or run_id in self._runs_in(step.name) | self._failed:
                return False
            return all(
                run_id in self._runs_in(other.name) for other in upstream if other.is_for(run)
            )

        def build_run(run: Run) -> bool:
            check = partial(check_unchanged, self._catalog.spark, run["states"] * reads_inputs)
            try:
                self._stop_if_cancelled()
                with working_on(run["spec_file"], f"building {step.name}"):
                    if (rows := build(run["run_id"])) is not None:
                        _check_columns(step, rows)
                        table.add(run["run_id"], rows, check)
                        self._runs_in(step.name).add(run["run_id"])
                    return rows is not None
            except Exception as error:
                self._stop_if_cancelled()
                table.drop({run["run_id"]})  # first, so that a full disk has room for the reason
                self._record(run, step, _cause(error, check))
                return False

        # A query leaves the cores idle while it is planned, so two runs' queries go side by side.
        with ThreadPoolExecutor(QUERIES_AT_ONCE if step.columns else 1) as pool:
            due = [
                pool.submit(copy_context().run, build_run, run)
                for run in self.pending
                if is_due(run)
            ]
        return sum(built.result() for built in due)

    def _stop_if_cancelled(self) -> None:
        """That is no fault of the run, so it is not recorded as one."""
        if self._cancelled.is_set():
            raise LiftmartError("dbt cancelled this model. The next build carries on from here.")

    def _record(self, run: Run, step: Step, error: Exception) -> None:
        reason = f"{describe(error)} (in {step.name})"
        if isinstance(error, SpecError):
            reason = f"{run['spec_file']}: {error}"
        record = local_rows([(reason,)], "reason string")
        with self._recording:  # two models of one run can fail at once
            if run["run_id"] not in self._failed:
                self._failed.add(run["run_id"])
                RunTable(self._catalog, FAILURES).ensure(schema_of(record))
                RunTable(self._catalog, FAILURES).add(run["run_id"], record)


def _check_columns(step: Step, rows: Output) -> None:
    if step.columns:
        found = StructType([field for field in schema_of(rows) if field.name != "run_id"])
        if found.simpleString() != struct(step.columns).simpleString():
            raise LiftmartError(
                f"Its columns are not those that its YAML says it stores: {declared(found.fields)}"
            )


def _cause(error: Exception, check: Callable[[], None]) -> Exception:
    """An input that changed is behind whatever else went wrong, such as a missing file."""
    try:
        check()
    except Exception as changed:
        return changed
    return error
