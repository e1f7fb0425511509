"""What the liftmart package's macros need and Jinja can't do: read specs, and build run by run."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from dbt.adapters.base import BaseRelation
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

import liftmart
from dbt.adapters.sparkpy.python_models import call_model, plain_errors
from liftmart.spec.analyses import EventSpec
from liftmart.spec.folder import SpecFile, read_specs
from liftmart.text import literal, quoted
from liftmart.warehouse import publishing
from liftmart.warehouse.catalog import Catalog
from liftmart.warehouse.per_run import build_runs
from liftmart.warehouse.run_table import RunTable

THIS_RUN = "'this_run'"  # stands for the run's id in a model's compiled SQL


@dataclass
class ProjectBridge:
    _config: Any
    _catalogs: dict[str, Catalog] = field(default_factory=dict)
    version: str = liftmart.__version__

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

    @cached_property
    def _specs(self) -> list[SpecFile]:
        return read_specs(Path(self.spec_folder))

    @property
    def tables(self) -> list[str]:
        return sorted({file.table for file in self._specs if file.table})

    @property
    def _event_specs(self) -> list[EventSpec]:
        return [file.spec for file in self._specs if isinstance(file.spec, EventSpec)]

    @property
    def populations(self) -> list[str]:
        return sorted({spec.population for spec in self._event_specs if spec.population})

    @property
    def purchase_columns(self) -> list[str]:
        named = {action.purchase_column for spec in self._event_specs for action in spec.actions}
        return sorted(filter(None, named | {"category"}))

    @cached_property
    def node_names(self) -> set[str]:
        """The user's models and seeds. dbt's graph is not there yet when refs must be declared."""
        folders = [*self._config.model_paths, *self._config.seed_paths]
        files = [path for folder in folders for path in self._path(folder).rglob("*")]
        return {path.stem for path in files if path.suffix in (".sql", ".py", ".csv")}

    def relation(self, name: str, schema: str) -> str:
        return ".".join(map(quoted, name.split(".") if "." in name else [schema, name]))

    def columns(self, relation: str) -> dict[str, tuple[str, str]]:
        """Each column's name and type, by its name in lower case. Empty if there's no table."""
        spark = self._config.credentials.session()
        if not spark.catalog.tableExists(relation):
            return {}
        return {name.lower(): (name, kind) for name, kind in spark.table(relation).dtypes}

    def build_per_run(
        self,
        target: BaseRelation,
        plan: BaseRelation,
        upstream: list[str],
        events_only: bool,
        language: str,
        code: str,
    ) -> int:
        catalog = self.catalog(str(target.schema))
        spark = catalog.spark

        def build(run_id: str) -> DataFrame | None:
            if language == "sql":
                return spark.sql(code.replace(THIS_RUN, literal(run_id)))
            frame: DataFrame | None = call_model(
                code, spark, lambda name: spark.table(name).where(F.col("run_id") == run_id)
            )
            return frame

        tables = [RunTable(catalog, name) for name in upstream]
        return build_runs(
            RunTable(catalog, str(target.identifier)),
            spark.table(str(plan)),
            tables,
            events_only,
            build,
        )

    def commit(self, target: BaseRelation, code: str) -> None:
        catalog = self.catalog(str(target.schema))
        with plain_errors():
            publishing.commit(catalog, call_model(code, catalog.spark, catalog.spark.table))

    def call(self, target: BaseRelation, code: str) -> None:
        spark = self.catalog(str(target.schema)).spark
        with plain_errors():
            call_model(code, spark, spark.table)
