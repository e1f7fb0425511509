"""One schema's tables, and how one is replaced without a moment in which it could be lost."""

import uuid
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

from pydantic import BaseModel
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import StructField

from liftmart import storage
from liftmart.engines.spark.direct import allows_direct_reads
from liftmart.engines.spark.frames import Output, as_frame, schema_of, write_parquet
from liftmart.text import literal, quoted

STAGED, BACKUP = "__dbt_tmp", "__dbt_backup"
VERSIONS = ".versions"
OWNER_FILE = "_owner.json"


def declared(fields: list[StructField]) -> str:
    return ", ".join(f"{quoted(field.name)} {field.dataType.simpleString()}" for field in fields)


class Owner(BaseModel):
    """The warehouse that writes to a schema's folder."""

    token: str  # the metastore holds it too
    host: str
    project: str
    inherited: list[str] = []  # runs and versions of tables that it found there, and never deletes


@dataclass(frozen=True)
class Catalog:
    """Each version of a table gets a new folder, so a killed write never blocks the next one."""

    spark: SparkSession
    schema: str

    def qualified(self, name: str) -> str:
        return f"{quoted(self.schema)}.{quoted(name)}"

    def exists(self, name: str) -> bool:
        return self.spark.catalog.tableExists(self.qualified(name))

    def read(self, name: str) -> DataFrame:
        return self.spark.table(self.qualified(name))

    @cached_property
    def folder(self) -> str:
        rows = self.spark.sql(f"describe schema {quoted(self.schema)}").collect()
        # Spark escapes a schema's location, but takes and gives a table's as it is.
        return unquote(next(row[1] for row in rows if row[0] == "Location"))

    def direct_path(self, location: str) -> Path | None:
        """For rows to go around Spark. Other storage may need its settings, as for encryption."""
        return storage.local_path(location) if self._allows_direct else None

    @cached_property
    def _allows_direct(self) -> bool:
        return allows_direct_reads(self.spark)

    def location(self, name: str) -> str | None:
        """None for a view."""
        rows = self.spark.sql(f"describe table extended {self.qualified(name)}").collect()
        details = rows[[row[0] for row in rows].index("# Detailed Table Information") :]
        return next((row[1] for row in details if row[0] == "Location"), None)

    def table_names(self) -> set[str]:
        rows = self.spark.sql(f"show tables in {quoted(self.schema)}").collect()
        return {name for _, name, is_temporary in rows if not is_temporary}

    def owner(self) -> Owner | None:
        text = storage.read_text(f"{self.folder}/{OWNER_FILE}")
        return Owner.model_validate_json(text) if text else None

    def inherited(self) -> set[str]:
        owner = self.owner()
        return set(owner.inherited if owner else [])

    def new_location(self, name: str, root: str | None = None) -> str:
        return f"{root or self.folder}/{name}{VERSIONS}/{uuid.uuid4().hex}"

    def _discard(self, name: str) -> None:
        """Drop a table, and delete its files if they are a version that liftmart wrote."""
        if self.exists(name):
            location = self.location(name) or ""
            self.spark.sql(f"drop table {self.qualified(name)}")
            if location.rpartition("/")[0].endswith(VERSIONS):
                storage.remove(location)

    def stage(self, name: str) -> str:
        """A free name under which to build the next version."""
        self._discard(name + STAGED)
        return name + STAGED

    def swap_in(self, name: str) -> None:
        """Make the staged table the real one, then delete the one that it replaces."""
        if self.exists(name):
            self._discard(name + BACKUP)
            if self.location(name) is None:
                self.spark.sql(f"drop view {self.qualified(name)}")
            else:
                self._rename(name, name + BACKUP)
        self._rename(name + STAGED, name)
        self._discard(name + BACKUP)

    def unused_versions(self) -> set[str]:
        """The versions in this schema's folder that none of its tables reads, as relative paths."""
        folders = [name for name in storage.children(self.folder) if name.endswith(VERSIONS)]
        unused = {
            f"{f}/{version}" for f in folders for version in storage.children(f"{self.folder}/{f}")
        }
        if not unused:
            return unused
        # A renamed table keeps its folder. Asking is slow, so the likely tables come first.
        for name in sorted(self.table_names(), key=lambda name: name + VERSIONS not in folders):
            unused.discard("/".join((self.location(name) or "").split("/")[-2:]))
            if not unused:
                break
        return unused

    def remove_dropped_tables(self) -> None:
        """DROP TABLE leaves the files, as does a killed write. No write may be under way."""
        for name in self.table_names():
            if name.endswith((STAGED, BACKUP)):
                self._discard(name)
        for version in self.unused_versions() - self.inherited():
            storage.remove(f"{self.folder}/{version}")

    def recover(self) -> None:
        """Put back any table whose swap was killed between its two renames."""
        names = self.table_names()
        for name in names:
            if name.endswith(BACKUP) and name.removesuffix(BACKUP) not in names:
                self._rename(name, name.removesuffix(BACKUP))

    def _rename(self, old: str, new: str) -> None:
        self.spark.sql(f"alter table {self.qualified(old)} rename to {self.qualified(new)}")

    def replace(self, name: str, rows: Output) -> None:
        location = self.new_location(name)
        path = self.direct_path(location)
        if isinstance(rows, DataFrame) or path is None:
            as_frame(self.spark, rows).write.saveAsTable(
                self.qualified(self.stage(name)), "parquet", path=location
            )
            self.swap_in(name)
            return
        write_parquet(rows, path)
        schema = schema_of(rows)
        exists = self.exists(name)
        old = self.location(name) if exists else None
        is_alike = old and self.read(name).schema.simpleString() == schema.simpleString()
        if old and is_alike and old.rpartition("/")[0].endswith(VERSIONS):
            self.spark.sql(f"alter table {self.qualified(name)} set location {literal(location)}")
            storage.remove(old)
            return
        under = self.stage(name) if exists else name
        self.spark.sql(
            f"create table {self.qualified(under)} ({declared(schema.fields)}) using parquet"
            f" location {literal(location)}"
        )
        if exists:
            self.swap_in(name)
