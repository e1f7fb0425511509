"""One schema's tables, and how one is replaced without a moment in which it could be lost."""

import uuid
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import unquote

from pyspark.sql import DataFrame, SparkSession

from liftmart.text import quoted
from liftmart.warehouse import storage

STAGED, BACKUP = "__dbt_tmp", "__dbt_backup"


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

    def location(self, name: str) -> str | None:
        """None for a view."""
        rows = self.spark.sql(f"describe table extended {self.qualified(name)}").collect()
        details = rows[[row[0] for row in rows].index("# Detailed Table Information") :]
        return next((row[1] for row in details if row[0] == "Location"), None)

    def new_location(self, name: str, root: str | None = None) -> str:
        return f"{root or self.folder}/{name}.versions/{uuid.uuid4().hex}"

    def stage(self, name: str) -> str:
        """A free name under which to build the next version."""
        self.spark.sql(f"drop table if exists {self.qualified(name + STAGED)}")
        return name + STAGED

    def swap_in(self, name: str) -> None:
        """Make the staged table the real one, then delete every other version's files."""
        backup = self.qualified(name + BACKUP)
        if self.exists(name):
            self.spark.sql(f"drop table if exists {backup}")
            if self.location(name) is None:
                self.spark.sql(f"drop view {self.qualified(name)}")
            else:
                self._rename(name, name + BACKUP)
        self._rename(name + STAGED, name)
        self.spark.sql(f"drop table if exists {backup}")
        self.remove_other_versions(name)

    def remove_other_versions(self, name: str) -> None:
        versions, _, live = (self.location(name) or "").rpartition("/")
        if versions.endswith(".versions"):
            for version in set(storage.children(versions)) - {live}:
                storage.remove(f"{versions}/{version}")

    def recover(self) -> None:
        """Put back any table whose swap was killed between its two renames."""
        names = {
            row[1] for row in self.spark.sql(f"show tables in {quoted(self.schema)}").collect()
        }
        for name in names:
            if name.endswith(BACKUP) and name.removesuffix(BACKUP) not in names:
                self._rename(name, name.removesuffix(BACKUP))

    def _rename(self, old: str, new: str) -> None:
        self.spark.sql(f"alter table {self.qualified(old)} rename to {self.qualified(new)}")

    def replace(self, name: str, frame: DataFrame) -> None:
        frame.write.saveAsTable(
            self.qualified(self.stage(name)), "parquet", path=self.new_location(name)
        )
        self.swap_in(name)
