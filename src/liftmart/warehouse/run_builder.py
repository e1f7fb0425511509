"""Builds one model for each pending run. An error fails that run and leaves the others alone."""

import threading
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from pyspark.sql import DataFrame, Row
from pyspark.sql import functions as F

from liftmart.catalog.run_table import RunTable
from liftmart.catalog.schema import Catalog
from liftmart.engines.spark.frames import local_frame
from liftmart.errors import LiftmartError, SpecError, describe
from liftmart.progress import working_on
from liftmart.release import code_version
from liftmart.warehouse.input_states import check_unchanged
from liftmart.warehouse.upkeep import FAILURES

NO_RUN = "none"  # matches no row, so a model built for it shows only its columns


def failures(catalog: Catalog) -> dict[str, str]:
    """This build's errors, by run. The plan clears them, so a failed run is tried again."""
    if not catalog.exists(FAILURES):
        return {}
    return {row["run_id"]: row["reason"] for row in catalog.read(FAILURES).collect()}


class Step(NamedTuple):
    """A model, and the kinds of run that it is built for; None is every kind."""

    name: str
    kinds: list[str] | None

    def is_for(self, run: Row) -> bool:
        return not self.kinds or run["kind"] in self.kinds


class RunBuilder:
    """For one build, after its plan. It remembers what is built: the metastore is slow to ask."""

    def __init__(self, catalog: Catalog, cancelled: threading.Event) -> None:
        self._catalog, self._cancelled = catalog, cancelled
        pending = catalog.read("liftmart_plan").where(F.col("is_pending"))
        self._runs = pending.select(
            "run_id", "kind", "spec_file", "states", "reference_run_id"
        ).collect()
        self.has_only_first_runs = not any(run["reference_run_id"] for run in self._runs)
        self._failed = set(failures(catalog))
        self._built: dict[str, set[str]] = {}
        self._recording = threading.Lock()

    def _has(self, step: Step, run: Row) -> bool:
        if step.name not in self._built:
            self._built[step.name] = RunTable(self._catalog, step.name).partitions()
        return run["run_id"] in self._built[step.name]

    def build(
        self,
        step: Step,
        upstream: list[Step],
        build: Callable[[str], DataFrame | None],
        reads_inputs: bool,
    ) -> int:
        """Returns how many runs were built. `build` gives None for a run that is to stop here."""
        table, built = RunTable(self._catalog, step.name), 0
        runs = [run for run in self._runs if step.is_for(run)]
        if runs or not table.is_shaped_by(code_version()):
            shape = build(NO_RUN)
            assert shape is not None
            table.shape(shape.schema, code_version())
        for run in runs:
            is_ready = all(self._has(other, run) for other in upstream if other.is_for(run))
            if not is_ready or self._has(step, run) or run["run_id"] in self._failed:
                continue
            check = partial(check_unchanged, self._catalog.spark, run["states"] * reads_inputs)
            try:
                self._stop_if_cancelled()
                with working_on(run["spec_file"], f"building {step.name}"):
                    if (frame := build(run["run_id"])) is not None:
                        table.add(run["run_id"], frame, check)
                        self._built[step.name].add(run["run_id"])
                        built += 1
            except Exception as error:
                self._stop_if_cancelled()
                table.drop({run["run_id"]})  # first, so that a full disk has room for the reason
                self._record(run, step, _cause(error, check))
        return built

    def _stop_if_cancelled(self) -> None:
        """That is no fault of the run, so it is not recorded as one."""
        if self._cancelled.is_set():
            raise LiftmartError("dbt cancelled this model. The next build carries on from here.")

    def _record(self, run: Row, step: Step, error: Exception) -> None:
        reason = f"{describe(error)} (in {step.name})"
        if isinstance(error, SpecError):
            reason = f"{run['spec_file']}: {error}"
        record = local_frame(self._catalog.spark, [(reason,)], "reason string")
        with self._recording:  # two models of one run can fail at once
            if run["run_id"] not in self._failed:
                self._failed.add(run["run_id"])
                RunTable(self._catalog, FAILURES).ensure(record.schema)
                RunTable(self._catalog, FAILURES).add(run["run_id"], record)


def _cause(error: Exception, check: Callable[[], None]) -> Exception:
    """An input that changed is behind whatever else went wrong, such as a missing file."""
    try:
        check()
    except Exception as changed:
        return changed
    return error
