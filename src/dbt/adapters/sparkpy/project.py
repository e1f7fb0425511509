"""What the liftmart package's macros need and Jinja can't do: read specs, and build run by run."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from dbt_common.clients.agate_helper import table_from_rows
from dbt_common.exceptions import DbtRuntimeError

import liftmart
from dbt.adapters.sparkpy.build import Build
from dbt.adapters.sparkpy.command import Command
from dbt.adapters.sparkpy.nodes import Nodes
from dbt.adapters.sparkpy.python_models import plain_errors
from liftmart.attributes.families import split_family
from liftmart.catalog.ownership import take_for_writing
from liftmart.catalog.run_table import RunTable
from liftmart.catalog.schema import Catalog
from liftmart.contracts import contracts
from liftmart.loading.small_tables import read_small_table
from liftmart.outlets.settings import read_outlets
from liftmart.passes.block import LEAD_DAYS
from liftmart.release import code_version, digest, is_this_package
from liftmart.session.folder import schema_record
from liftmart.spec.actions import Measure
from liftmart.spec.attributes import AttributeSpec
from liftmart.spec.events import EventSpec
from liftmart.spec.folder import SpecFile, read_specs
from liftmart.text import literal, quoted
from liftmart.warehouse import seeds


@dataclass
class ProjectBridge:
    _config: Any
    _manifest: Callable[[], Any]  # dbt has it only once it has parsed the project
    _command: Command
    cancelled: threading.Event = field(default_factory=threading.Event)
    _catalogs: dict[str, Catalog] = field(default_factory=dict)
    _build: Build | None = None
    _starting: threading.Lock = field(default_factory=threading.Lock)

    lead_days = LEAD_DAYS

    def catalog(self, schema: str) -> Catalog:
        """A schema that this command is about to write to."""
        with self._starting, plain_errors():
            if schema not in self._catalogs:
                catalog = Catalog(self._config.credentials.session(), schema)
                take_for_writing(catalog, self._path(".").resolve())
                self._catalogs[schema] = catalog
            return self._catalogs[schema]

    def forget_catalogs(self) -> None:
        self._catalogs.clear()

    @property
    def marts_to_copy(self) -> list[str]:
        """The models whose rows the profile's `publish` asks for."""
        wanted = {
            m for outlet in read_outlets(self._config.credentials.publish) for m in outlet.marts
        }
        return [contracts()[mart]["name"] for mart in sorted(wanted)]

    @property
    def build(self) -> Build:
        with self._starting:
            if self._build is None:
                nodes = Nodes(self._config, self._manifest())
                outlets = read_outlets(self._config.credentials.publish)
                self._build = Build(nodes, self.catalog, self.cancelled, self._command, outlets)
            return self._build

    @property
    def compares_runs(self) -> bool:
        """False only if this command has planned, and no run to build has an earlier one."""
        return not (self._build and self._build.has_only_first_runs)

    def _path(self, relative: str) -> Path:
        return Path(self._config.credentials.project_root, relative)

    @property
    def name(self) -> str:
        return str(self._config.project_name)

    @property
    def spec_folder(self) -> str:
        return str(self._path("specs"))

    @property
    def seed_folders(self) -> list[str]:
        return [str(self._path(folder)) for folder in self._config.seed_paths]

    def own_seed(self, root: str, file: str) -> Any:
        """A seed that steers liftmart, as liftmart reads it: dbt's own reader takes fewer forms."""
        path = Path(root, file)
        if path.name not in seeds.TYPES:
            return None
        with plain_errors():
            rows = read_small_table(path, seeds.TYPES[path.name])
        names = list(seeds.TYPES[path.name])
        return table_from_rows([list(row.values()) for row in rows], names, text_only_columns=names)

    def action_costs(self) -> list[dict[str, Any]]:
        with plain_errors():
            return seeds.action_costs([Path(folder) for folder in self.seed_folders])

    def check_version(self) -> None:
        package = self._config.load_dependencies()["liftmart"]
        folder = Path(package.project_root)
        if str(package.version) != liftmart.__version__ or not is_this_package(folder):
            raise DbtRuntimeError(
                f"The dbt package liftmart ({package.version}) and the Python package"
                f" ({liftmart.__version__}) are of different versions or commits. Install the same"
                " one with pip and with dbt deps; in a project that liftmart init made, run"
                " liftmart init there again."
            )

    def record_schema(self, schema: str) -> None:
        schema_record(self._path("."), self._config.credentials.schema).write_text(schema)

    def through_a_table(self, schema: str, name: str, sql: str) -> str:
        """Stores a query's rows, and gives a short query for them. Other versions stay whole."""
        catalog, version = self.catalog(schema), digest(sql)
        table = RunTable(catalog, f"{name}_rows")
        if version not in table.partitions():
            table.ensure((rows := catalog.spark.sql(sql)).schema)
            table.add(version, rows.coalesce(1))
        rows_of = f"{catalog.qualified(table.name)} where {table.key} = {literal(version)}"
        columns = [name for name in catalog.read(table.name).columns if name != table.key]
        return f"select {', '.join(columns)} from {rows_of}"

    def view_stamp(self, sql: str) -> str:
        return f"liftmart:{digest(sql, code_version())}"

    @cached_property
    def _specs(self) -> list[SpecFile]:
        return read_specs(Path(self.spec_folder))

    @property
    def spec_errors(self) -> list[str]:
        return [file.error for file in self._specs if file.error]

    @property
    def specs_digest(self) -> str:
        return digest(self._specs)

    @property
    def tables(self) -> list[str]:
        return sorted({table for file in self._specs for table in file.tables})

    @property
    def _event_specs(self) -> list[EventSpec]:
        return [file.spec for file in self._specs if isinstance(file.spec, EventSpec)]

    @property
    def makes_lists(self) -> bool:
        return any(spec.targeting for spec in self._event_specs)

    @property
    def populations(self) -> list[str]:
        return sorted({spec.population for spec in self._event_specs if spec.population})

    @property
    def table_measures(self) -> list[Measure]:
        """The outcomes that come from users' own tables."""
        asked = (m for spec in self._event_specs for m in spec.measures if m.table)
        once_each = {(measure.counted, measure.dated_by): measure for measure in asked}
        return [once_each[key] for key in sorted(once_each)]

    @property
    def label_columns(self) -> list[str]:
        """The columns in which a spec looks for an action's value or dose, or for tokens."""
        named = {name for spec in self._event_specs for name in spec.purchase_columns}
        named |= {a.dose_column or "" for spec in self._event_specs for a in spec.actions}
        for file in self._specs:
            if isinstance(file.spec, AttributeSpec):
                named |= {split_family(name)[1] or "" for name in file.spec.tokens}
        return sorted(filter(None, named))

    @cached_property
    def node_names(self) -> set[str]:
        """The user's models and seeds. dbt's graph is not there yet when refs must be declared."""
        folders = [*self._config.model_paths, *self._config.seed_paths]
        files = [path for folder in folders for path in self._path(folder).rglob("*")]
        return {path.stem for path in files if path.suffix in (".sql", ".py", ".csv")}

    @property
    def lineage(self) -> str:
        """A hash of what decides the package's refs, and that dbt's saved parse can't see."""
        read = self.tables, self.populations, [measure.table for measure in self.table_measures]
        named = [sorted(self.node_names.intersection(names)) for names in read]
        return digest(sorted(self.node_names), named, self.marts_to_copy, code_version())

    def relation(self, name: str, schema: str) -> str:
        return ".".join(map(quoted, (name if "." in name else f"{schema}.{name}").split(".")))

    def columns(self, relation: str) -> dict[str, tuple[str, str]]:
        """Each column's name and type, by its name in lower case. Empty if there's no table."""
        spark = self._config.credentials.session()
        if not spark.catalog.tableExists(relation):
            return {}
        return {name.lower(): (name, kind) for name, kind in spark.table(relation).dtypes}
