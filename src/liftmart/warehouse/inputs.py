"""The tables that specs read, and whether a spec fits them."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from liftmart.attributes.families import EVERYONE, Family, resolve_family
from liftmart.catalog.fingerprints import table_fingerprint, version_fingerprint
from liftmart.catalog.schema import Catalog
from liftmart.engines.spark.table import SparkTable
from liftmart.errors import SpecError, nearest
from liftmart.loading.raw_tables import REQUIRED_COLUMNS
from liftmart.release import code_version, digest
from liftmart.spec.actions import Measure
from liftmart.spec.attributes import AttributeSpec
from liftmart.spec.events import AnalysisSpec, EventSpec
from liftmart.spec.folder import SpecFile, read_specs
from liftmart.tables.roles import is_named, matching, table_roles
from liftmart.text import as_json, loosely
from liftmart.warehouse.input_states import InputState, input_state

# When a row stopped being in force tells what became of the customer after as_of.
NOT_ATTRIBUTES = re.compile(
    "customerid|(dbt)?(valid|effective)(from|to|until)|dbt(scdid|updatedat|isdeleted)"
    "|is(current|latest)|currentflag"
)


@dataclass
class Inputs:
    catalog: Catalog
    rows: list[tuple[str, str, str]]  # role, name and place, from the model liftmart_inputs
    _fingerprints: dict[str, str] = field(default_factory=dict)
    _states: dict[str, InputState] = field(default_factory=dict)
    _checked: dict[str, SparkTable] = field(default_factory=dict)

    def _places(self, role: str) -> dict[str, str]:
        return {name: place for kind, name, place in self.rows if kind == role}

    @cached_property
    def time_zone(self) -> str | None:
        """It decides which day a sale is on."""
        return self.catalog.spark.conf.get("spark.sql.session.timeZone")

    def folders(self, role: str) -> list[Path]:
        return [Path(place) for place in self._places(role).values()]

    def _state(self, relation: str) -> InputState:
        """Taken before anything else is read of the table, so that any later change shows."""
        if relation not in self._states:
            self._states[relation] = input_state(self.catalog.spark, relation)
        return self._states[relation]

    def states(self, relations: list[str], reads_logs: bool) -> list[InputState]:
        """A raw table that is absent counts too: the run must not meet it halfway."""
        absent = [place for place in self._places("raw").values() if place not in relations]
        present = [self._state(r)._replace(fingerprint=self.fingerprint(r)) for r in relations]
        return present + [self._state(relation) for relation in absent if reads_logs]

    def _frame(self, relation: str) -> DataFrame | None:
        state = self._state(relation)
        return state.read(self.catalog.spark) if state.files else None

    def versions(self, relations: list[str]) -> str | None:
        """As JSON, for the mart runs."""
        found = {
            table.replace("`", "").removeprefix("spark_catalog."): str(version or 0)
            for relation in relations
            for table, version in (self._state(relation).versions or {}).items()
        }
        return as_json(found) if found else None

    def specs(self) -> list[SpecFile]:
        """Those that dbt read: the staging models' SQL was written for them."""
        ((seen, folder),) = self._places("specs").items()
        files = read_specs(Path(folder))
        if digest(files) != seen:
            raise SpecError("The specs changed after dbt read them. Run dbt build again.")
        return files

    def named_relation(self, name: str, key: str) -> str:
        relation = self._places("table")[name]
        if self._frame(relation) is None:
            known = [t for t in self.catalog.table_names() if not t.startswith("liftmart_")]
            raise SpecError(
                f"{key}: there is no table or model {name!r}.{nearest(name, known)} Load one"
                " with liftmart load."
            )
        return relation

    def _raw(self, name: str, needed: bool) -> SparkTable | None:
        """Checked once for all the specs, since a check may read rows."""
        if name in self._checked:
            return self._checked[name]
        frame = self._frame(self._places("raw")[name])
        if frame is None:
            if needed:
                raise SpecError(
                    f"this spec needs the table {name}. Load it with: liftmart load {name} FILE"
                )
            return None
        for column in REQUIRED_COLUMNS[name]:
            _require(frame, name, column)
        table = SparkTable(frame)
        if name == "customers":
            _check_dates_are_readable(table)
        else:
            _check_times_are_not_numbers(table, name)
        self._checked[name] = table
        return table

    def attribute_types(self, spec: EventSpec) -> dict[str, str]:
        customers = self._raw("customers", needed=False)
        if customers is None:
            return {}
        excluded = set(matching(customers, spec.exclude_features, "exclude_features"))
        asked_for = {loosely(name or "") for name in (*(spec.segments or []), spec.cluster_column)}
        return {
            name: kind.simpleString()
            for name, kind in customers.types.items()
            if not NOT_ATTRIBUTES.fullmatch(loosely(name))
            and (name not in excluded or loosely(name) in asked_for)
            and (customers.is_number(name) or customers.is_text(name))
        }

    def attributes_are_dated(self) -> bool:
        customers = self._raw("customers", needed=False)
        return customers is not None and "valid_from" in map(str.lower, customers.types)

    def check(self, spec: AnalysisSpec, predicted: list[str], attributes: list[str]) -> list[str]:
        """Raise SpecError unless the spec fits. Returns the tables it reads, its own first."""
        if isinstance(spec, EventSpec):
            self._check_fixed_columns(spec, attributes)
            return self._check_events(spec, predicted)
        relation = self.named_relation(spec.table, "table")
        frame = self.catalog.spark.table(relation)
        _check_no_clash(predicted, frame.columns, spec.table)
        table_roles(
            SparkTable(frame.select("*", *(F.lit("").alias(name) for name in predicted))), spec
        )
        others = spec.targeting and spec.targeting.table
        return [relation, *([self.named_relation(others, "targeting")] if others else [])]

    def check_attribute(self, spec: AttributeSpec) -> tuple[list[str], list[Family]]:
        """The tables that it reads, those of its labels first, and its families."""
        raw = {name: table for name in REQUIRED_COLUMNS if (table := self._raw(name, False))}
        places = {name: self._places("raw")[name] for name in raw}
        columns = {name: table.frame.columns for name, table in raw.items()}
        families, relations = [resolve_family(name, columns) for name in spec.tokens], []
        for labels in spec.label_tables:
            relations.append(self.named_relation(labels.table, "labels"))
            table = SparkTable(self.catalog.spark.table(relations[-1]))
            table.resolve("customer_id", "labels")
            column = table.resolve(labels.column, "labels")
            if any((places[f.source], f.column) == (relations[-1], column) for f in families):
                raise SpecError(f"tokens: {column!r} is the label itself.")

        def identified(family: Family) -> Family:
            sources = [places[family.source]] if family.source else places.values()
            rows = list(map(self.fingerprint, sources))
            window = spec.as_of, spec.lookback_days, self.time_zone
            identity = digest(family[1:], rows, window, code_version())
            return family._replace(vectors_id=identity)

        return [*relations, *places.values()], list(map(identified, [EVERYONE, *families]))

    def _check_fixed_columns(self, spec: EventSpec, attributes: list[str]) -> None:
        customers = self._raw("customers", needed=False)
        known = [*attributes, *(customers.types if customers else [])]
        for name in spec.features:
            if not any(is_named(candidate, [name]) for candidate in known):
                raise SpecError(
                    f"features: {name!r} is no column of customers, and no attribute spec is for"
                    f" it.{nearest(name, known)}"
                )

    def _check_events(self, spec: EventSpec, predicted: list[str]) -> list[str]:
        needed = {
            "transactions": True,
            "events": any(a.event for a in spec.all_actions) or any(m.event for m in spec.measures),
            "customers": False,
        }
        raw = {name: table for name in needed if (table := self._raw(name, needed[name]))}
        for column in sorted(spec.purchase_columns | {"profit"} & set(spec.outcomes)):
            _require(raw["transactions"].frame, "transactions", column)
        for action in spec.actions:
            _check_dose(raw, "events" if action.event else "transactions", action.dose_column)
        if "customers" in raw:
            _check_no_clash(predicted, raw["customers"].frame.columns, "customers")
        for key, names in (
            ("segments", [name for name in spec.segments or [] if name not in predicted]),
            ("cluster_column", [spec.cluster_column]),
        ):
            for name in filter(None, names):
                if "customers" not in raw:
                    raise SpecError(
                        f"{key}: {name!r} must be a column of the table customers, which is"
                        " not loaded."
                    )
                raw["customers"].resolve(name, key)
        relations = [self._places("raw")[name] for name in raw]
        relations += [self._measure_relation(m.table, m) for m in spec.measures if m.table]
        if spec.population:
            relations.insert(0, self.named_relation(spec.population, "population"))
            _require(self.catalog.spark.table(relations[0]), spec.population, "customer_id")
        return relations

    def _measure_relation(self, name: str, measure: Measure) -> str:
        relation = self.named_relation(name, "outcomes")
        table = SparkTable(self.catalog.spark.table(relation))
        for column in ("customer_id", measure.column or "", measure.dated_by):
            _require(table.frame, name, column.lower())
        number, day = (table.resolve(c or "", name) for c in (measure.column, measure.dated_by))
        if not table.is_number(number) or table.is_time(number):
            raise SpecError(f"outcomes: {name}.{number} must hold numbers, which are added up.")
        if not table.is_time(day):
            raise SpecError(f"outcomes: {name}.{day} must be a date or a time. Cast it to one.")
        return relation

    def fingerprint(self, relation: str) -> str:
        if relation not in self._fingerprints:
            spark, state = self.catalog.spark, self._state(relation)
            self._fingerprints[relation] = (
                version_fingerprint(self.catalog, relation, state.read(spark), state.files or "")
                if state.is_versioned
                else table_fingerprint(spark, relation)
            )
        return self._fingerprints[relation]


def _check_dose(raw: dict[str, SparkTable], log: str, name: str | None) -> None:
    if name:
        _require(raw[log].frame, log, name)
        if raw[log].kind(raw[log].resolve(name, "dose")) not in ("whole", "fraction"):
            raise SpecError(f"dose: {log}.{name} must hold numbers. Write 10% as 10.")


def _check_times_are_not_numbers(log: SparkTable, name: str) -> None:
    """Every row would be left out, and the build would blame a gap in the sales."""
    column = log.resolve("occurred_at", name)
    if log.is_number(column) and not log.is_time(column):
        raise SpecError(
            f"{name}.occurred_at holds numbers, not times. Load the file again with liftmart load,"
            " which reads epoch times, or convert them in your model, such as with"
            " timestamp_seconds(occurred_at)."
        )


def _check_dates_are_readable(customers: SparkTable) -> None:
    """An unreadable valid_from would pass for none, and its row be in force before its time."""
    for name in customers.types:
        if name.lower() == "valid_from" and not customers.is_time(name):
            text = customers.text(name)
            is_date = text.like("%-%-%") & F.try_to_timestamp(text).isNotNull()
            for (value,) in customers.frame.where(text.isNotNull() & ~is_date).select(text).take(1):
                raise SpecError(
                    f"customers has the valid_from {value!r}. Make it a date, or text such as"
                    " 2024-01-31."
                )


def _require(frame: DataFrame, table: str, column: str) -> None:
    if column not in (name.lower() for name in frame.columns):
        raise SpecError(
            f"the table {table} has no column {column!r}.{nearest(column, frame.columns)}"
        )


def _check_no_clash(predicted: list[str], columns: list[str], table: str) -> None:
    for name in predicted:
        if name.lower() in map(str.lower, columns):
            raise SpecError(
                f"{name!r} is both a predicted attribute and a column of {table}. Give the"
                " attribute another name."
            )
