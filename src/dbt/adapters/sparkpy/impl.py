"""The adapter, and what its macros call to write tables safely."""

import re
import sys
import threading
from collections.abc import Mapping
from multiprocessing.context import SpawnContext
from pathlib import Path
from typing import Any

import pyarrow as pa
from dbt.adapters.base import BaseRelation, PythonJobHelper, available
from dbt.adapters.base.impl import ConstraintSupport
from dbt.adapters.spark import SparkAdapter
from dbt_common.contracts.constraints import ConstraintType

from dbt.adapters.sparkpy.command import Command, is_own_process
from dbt.adapters.sparkpy.connections import SparkPyConnectionManager, say
from dbt.adapters.sparkpy.project import ProjectBridge
from dbt.adapters.sparkpy.python_models import SessionJobHelper, plain_errors
from liftmart.catalog import leases
from liftmart.catalog.description import ICEBERG_VIEW
from liftmart.catalog.schema import Catalog, create_schema
from liftmart.engines.spark.table import column
from liftmart.engines.spark.versions import from_arrow, to_arrow
from liftmart.session import stopping
from liftmart.text import literal, quoted

WRITING_COMMANDS = ("build", "run", "seed", "snapshot", "clone", "retry")
OVERWRITE_MODE = "spark.sql.sources.partitionOverwriteMode"


class SparkPyAdapter(SparkAdapter):
    ConnectionManager = SparkPyConnectionManager
    CONSTRAINT_SUPPORT = SparkAdapter.CONSTRAINT_SUPPORT | {
        ConstraintType.not_null: ConstraintSupport.ENFORCED
    }

    def __init__(self, config: Any, mp_context: SpawnContext) -> None:
        config.credentials.project_root = str(Path(config.project_root).resolve())
        super().__init__(config, mp_context)
        self._incremental = threading.Lock()
        self._project = ProjectBridge(config, self.get_macro_resolver, Command.of(config))
        config.credentials.lineage = self._project.lineage
        if getattr(config.args, "WHICH", None) in ("build", "run"):
            for error in self._project.spec_errors:  # now, since the verdict comes last
                say(f"  This spec will fail, and the others will be built. {error}")
        if is_own_process():
            stopping.guard()

    def release_connection(self) -> None:
        """dbt calls this as a node ends, before it shows the node's error."""
        if sys.exception():
            stopping.end_if_spark_is_gone()
        super().release_connection()

    def cancel_open_connections(self) -> list[str]:
        """For --fail-fast, and for Ctrl-C in a program that calls dbt."""
        self._project.cancelled.set()
        return list(super().cancel_open_connections() or [])

    def _catalog(self, relation: BaseRelation) -> Catalog:
        return self._project.catalog(str(relation.schema))

    @property
    def default_python_submission_method(self) -> str:
        return "session"

    @property
    def python_submission_helpers(self) -> dict[str, type[PythonJobHelper]]:
        return {"session": SessionJobHelper}

    def pre_model_hook(self, config: Mapping[str, Any]) -> str | None:
        """An incremental model sets the session's overwrite mode, so they run one at a time."""
        if config.get("materialized") != "incremental":
            return None
        mode = self.config.credentials.session().conf.get(OVERWRITE_MODE)
        self._incremental.acquire()
        return str(mode)

    def post_model_hook(self, config: Mapping[str, Any], context: str | None) -> None:
        if context is not None:
            self.config.credentials.session().conf.set(OVERWRITE_MODE, context)
            self._incremental.release()

    def list_schemas(self, database: str) -> list[str]:
        """A command that builds asks this first, so here it waits for its turn."""
        if getattr(self.config.args, "WHICH", None) in WRITING_COMMANDS:
            spark, schema = self.config.credentials.session(), self.config.credentials.schema
            if leases.is_shared(spark):
                create_schema(spark, schema)
                with plain_errors():
                    leases.take(spark, schema, say)
        return list(super().list_schemas(database))

    def set_relations_cache(self, relation_configs: Any, *more: Any, **named: Any) -> None:
        """A table whose swap was killed must be back before dbt takes it to be missing."""
        configs = list(relation_configs)
        if leases.holds_any():
            spark = self.config.credentials.session()
            for schema in sorted({str(one.schema) for one in self._get_cache_schemas(configs)}):
                if spark.catalog.databaseExists(quoted(schema)):
                    Catalog(spark, schema).recover(may_wait=True)
        super().set_relations_cache(configs, *more, **named)

    def cleanup_connections(self) -> None:
        """A program that calls dbt may live on, and other machines must not wait for it."""
        if leases.holds_any():
            leases.release_all()
            self._project.forget_catalogs()
        super().cleanup_connections()

    def list_relations_without_caching(self, schema_relation: BaseRelation) -> list[BaseRelation]:
        catalog = Catalog(self.config.credentials.session(), str(schema_relation.schema))
        if catalog.spark.catalog.databaseExists(quoted(catalog.schema)):
            catalog.recover()
        return super().list_relations_without_caching(schema_relation)

    def _get_relation_information(self, row: Any) -> tuple[str, str, str]:
        """Spark lists an Iceberg table of its own catalog as one of Hive's."""
        schema, name, information = super()._get_relation_information(row)
        if re.search(r"table_type=ICEBERG[,\]]", information):
            information = information.replace("Provider: hive", "Provider: iceberg")
        return schema, name, information

    @available
    def is_iceberg_view(self, relation: Any) -> bool:
        return ICEBERG_VIEW in (relation.information or "")

    @available
    def quote(self, identifier: str) -> str:  # type: ignore[override]
        return quoted(identifier)

    @available
    def string_literal(self, value: str) -> str:
        return literal(value)

    @available
    def liftmart(self) -> ProjectBridge:
        return self._project

    @available.parse_none
    def new_location(self, relation: BaseRelation, root: str | None = None) -> str:
        return self._catalog(relation).new_location(str(relation.identifier), root)

    @available.parse_none
    def stage_table(self, relation: BaseRelation) -> BaseRelation:
        staged = self._catalog(relation).stage(str(relation.identifier))
        return relation.incorporate(path={"identifier": staged}, type="table")

    @available.parse_none
    def swap_in_table(self, relation: BaseRelation) -> None:
        self._catalog(relation).swap_in(str(relation.identifier))

    @available.parse_none
    def clear_killed_writes(self, relation: BaseRelation) -> None:
        """The next INSERT would otherwise commit the rows that a killed one left behind."""
        catalog = self._catalog(relation)
        catalog.delete(f"{catalog.location(str(relation.identifier))}/_temporary")

    @available.parse_none
    def can_replace(self, relation: BaseRelation, file_format: str) -> bool:
        """A Delta or Iceberg table replaces only one of its own kind."""
        catalog, name = self._catalog(relation), str(relation.identifier)
        return not catalog.exists(name) or catalog.describe(name).file_format == file_format

    @available.parse_none
    def make_way(self, relation: BaseRelation) -> None:
        self._catalog(relation).make_way(str(relation.identifier))

    @available.parse_none
    def discard_staged(self, relation: BaseRelation) -> None:
        self._catalog(relation).stage(str(relation.identifier))

    @available.parse_none
    def write_seed(
        self, relation: BaseRelation, table: Any, column_types: dict[str, str], is_own: bool
    ) -> None:
        """Values travel as text and are cast by Spark, so no digit, null or quote is lost."""
        catalog = self._catalog(relation)
        text = {
            name: pa.array([None if value is None else str(value) for value in values], pa.string())
            for name, values in zip(table.column_names, table.columns, strict=True)
        }
        casts = [
            column(name)
            .cast(column_types.get(name) or self.convert_type(table, i) or "string")
            .alias(name)
            for i, name in enumerate(table.column_names)
        ]
        rows = from_arrow(catalog.spark, pa.table(text)).select(casts).coalesce(1)
        catalog.replace(str(relation.identifier), to_arrow(rows) if is_own else rows)
