"""What the liftmart package's macros need and Jinja can't do: read specs, and build run by run."""

import threading
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from dbt.adapters.base import BaseRelation
from dbt_common.clients.agate_helper import table_from_rows
from dbt_common.exceptions import DbtRuntimeError
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

import liftmart
from dbt.adapters.sparkpy.python_models import call_model, plain_errors
from liftmart.attributes.families import split_family
from liftmart.loading.reader import read_small_table
from liftmart.spec.analyses import EventSpec
from liftmart.spec.attributes import AttributeSpec
from liftmart.spec.folder import SpecFile, read_specs
from liftmart.text import literal, quoted
from liftmart.warehouse import publishing, seeds
from liftmart.warehouse.catalog import Catalog
from liftmart.warehouse.fingerprints import code_version, digest, is_this_package
from liftmart.warehouse.per_run import RunBuilder, Step
from liftmart.warehouse.session import schema_record

THIS_RUN = "'this_run'"  # stands for the run's id in a model's compiled SQL


@dataclass
class ProjectBridge:
    _config: Any
    _catalogs: dict[str, Catalog] = field(default_factory=dict)
    _builder: RunBuilder | None = None
    _starting: threading.Lock = field(default_factory=threading.Lock)

    def catalog(self, schema: str) -> Catalog:
        return self._catalogs.setdefault(
            schema, Catalog(self._config.credentials.session(), schema)
        )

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

    def view_stamp(self, sql: str) -> str:
        return f"liftmart:{digest(sql, code_version())}"

    @cached_property
    def _specs(self) -> list[SpecFile]:
        return read_specs(Path(self.spec_folder))

    @property
    def tables(self) -> list[str]:
        return sorted({table for file in self._specs for table in file.tables})

    @property
    def _event_specs(self) -> list[EventSpec]:
        return [file.spec for file in self._specs if isinstance(file.spec, EventSpec)]

    @property
    def populations(self) -> list[str]:
        return sorted({spec.population for spec in self._event_specs if spec.population})

    @property
    def label_columns(self) -> list[str]:
        """The columns in which a spec looks for an action's value, or for tokens."""
        named = {action.purchase_column for spec in self._event_specs for action in spec.actions}
        for file in self._specs:
            if isinstance(file.spec, AttributeSpec):
                named |= {split_family(name)[1] for name in file.spec.tokens}
        return sorted(filter(None, named))

    @cached_property
    def node_names(self) -> set[str]:
        """The user's models and seeds. dbt's graph is not there yet when refs must be declared."""
        folders = [*self._config.model_paths, *self._config.seed_paths]
        files = [path for folder in folders for path in self._path(folder).rglob("*")]
        return {path.stem for path in files if path.suffix in (".sql", ".py", ".csv")}

    def is_parent(self, parents: list[str], name: str) -> bool:
        return any(parent.split(".")[1:3] == [self.name, name] for parent in parents)

    def relation(self, name: str, schema: str) -> str:
        return ".".join(map(quoted, name.split(".") if "." in name else [schema, name]))

    def columns(self, relation: str) -> dict[str, tuple[str, str]]:
        """Each column's name and type, by its name in lower case. Empty if there's no table."""
        spark = self._config.credentials.session()
        if not spark.catalog.tableExists(relation):
            return {}
        return {name.lower(): (name, kind) for name, kind in spark.table(relation).dtypes}

    def build_per_run(
        self, target: BaseRelation, steps: list[tuple[str, Any]], language: str, code: str
    ) -> int:
        """`steps` are the model and then its parents, each with the kinds of run that it is for."""
        catalog = self.catalog(str(target.schema))
        spark = catalog.spark

        def build(run_id: str) -> DataFrame | None:
            if language == "sql":
                return spark.sql(code.replace(THIS_RUN, literal(run_id)))

            def of_this_run(name: str) -> DataFrame:
                rows = spark.table(name)
                return rows.where(F.col("run_id") == run_id) if "run_id" in rows.columns else rows

            frame: DataFrame | None = call_model(code, spark, of_this_run)
            return frame

        with self._starting:
            self._builder = self._builder or RunBuilder(catalog)
        step, *upstream = (Step(*pair) for pair in steps)
        return self._builder.build(step, upstream, build)

    def commit(self, target: BaseRelation, code: str) -> None:
        catalog = self.catalog(str(target.schema))
        with plain_errors():
            publishing.commit(catalog, call_model(code, catalog.spark, catalog.spark.table))

    def call(self, target: BaseRelation, code: str) -> None:
        spark = self.catalog(str(target.schema)).spark
        with plain_errors():
            call_model(code, spark, spark.table)
