"""The ledger of events. Adding one partition to it is the only way that the marts change."""

from dataclasses import astuple, dataclass
from datetime import date, datetime
from functools import cached_property

import pyarrow as pa

from liftmart.catalog.run_table import RunTable
from liftmart.catalog.schema import Catalog
from liftmart.engines.spark.frames import arrow_schema, local_rows, struct
from liftmart.errors import LiftmartError
from liftmart.release import FORMAT_VERSION, code_version

SCHEMA = (
    "event string, run_id string, analysis_name string, as_of date, spec_file string,"
    " reason string, spec string, input_fingerprint string, code_version string,"
    " started_at timestamp, recorded_at timestamp, format_version int, input_versions string"
)

Slot = tuple[str, date | None]  # an analysis and an as_of: the marts show one run for each


@dataclass(frozen=True)
class Event:
    # Published, blocked, failed or withdrawn. When no spec asks for the run any more: retired if
    # it was shown, superseded if it was blocked or failed.
    event: str
    run_id: str
    analysis_name: str
    as_of: date | None
    spec_file: str
    reason: str | None
    spec: str | None
    input_fingerprint: str | None
    code_version: str
    started_at: datetime
    recorded_at: datetime
    format_version: int = FORMAT_VERSION
    input_versions: str | None = None

    @property
    def slot(self) -> Slot:
        return self.analysis_name, self.as_of


@dataclass(frozen=True)
class Ledger:
    """The ledger as it was when first read."""

    catalog: Catalog

    @property
    def _table(self) -> RunTable:
        return RunTable(self.catalog, "liftmart_ledger")

    @cached_property
    def _commits(self) -> set[str]:
        if not self._table.is_shaped_by(code_version()):
            self._table.shape(struct(SCHEMA), code_version())
        return self._table.partitions()

    @cached_property
    def events(self) -> list[Event]:
        stored = self._table.whole(self._commits, arrow_schema(SCHEMA)).to_pylist()
        if any(row["format_version"] > FORMAT_VERSION for row in stored):
            raise LiftmartError(
                "A newer liftmart wrote this warehouse. Upgrade liftmart to use it."
            )
        return [Event(**row) for row in stored]

    def runs_that_were(self, event: str) -> set[str]:
        return {entry.run_id for entry in self.events if entry.event == event}

    @cached_property
    def current(self) -> dict[Slot, Event]:
        """What the marts show. The model liftmart_ledger_events says the same in SQL."""
        withdrawn, current = self.runs_that_were("withdrawn"), {}
        for entry in self.events:
            if entry.event == "published" and entry.run_id not in withdrawn:
                current[entry.slot] = entry
            elif entry.event == "retired":
                current.pop(entry.slot, None)
        return current

    @cached_property
    def last(self) -> dict[str, Event]:
        """Each run's latest event."""
        return {entry.run_id: entry for entry in self.events}

    def find(self, prefix: str) -> Event:
        """The publication of the run whose id starts with this."""
        matches = {
            e.run_id: e
            for e in self.events
            if e.event == "published" and e.run_id.startswith(prefix)
        }
        if len(matches) != 1:
            raise LiftmartError(
                f"{len(matches) or 'No'} published runs have an id that starts with {prefix!r}."
                ' List them with: liftmart sql "select run_id, analysis_name, status from runs"'
            )
        return next(iter(matches.values()))

    def commit(self, events: pa.Table) -> None:
        known = self._commits
        self._table.keep_only(known)  # a killed commit must not turn up in a later recovery
        if len(events):
            number = 1 + max(map(int, known | self._table.folders()), default=0)
            self._table.add(f"{number:09d}", events)


def as_rows(events: list[Event]) -> pa.Table:
    return local_rows(map(astuple, events), SCHEMA)
