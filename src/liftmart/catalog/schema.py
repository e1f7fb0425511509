"""One schema's tables, and how one is replaced without a moment in which it could be lost."""

import uuid
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
from pydantic import BaseModel
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import StructField

from liftmart import storage
from liftmart.catalog import leases
from liftmart.catalog.description import Description
from liftmart.engines.spark.direct import allows_direct_reads
from liftmart.engines.spark.frames import Output, as_frame, schema_of, write_parquet
from liftmart.errors import LiftmartError
from liftmart.progress import announce
from liftmart.text import literal, quoted

STAGED = "__dbt_tmp"
BACKUP = "__dbt_backup"  # what a swap by a release before 0.6 left, if it was killed
WHOLE = "liftmart.whole"  # marks a staged table that is fit to take its place
# A table's versions lie in a folder that ends so. Some S3 servers hide the first ending.
VERSIONS = ON_DISK, ELSEWHERE = ".versions", ".editions"
OWNER_FILE = "_owner.json"


def declared(fields: list[StructField]) -> str:
    return ", ".join(f"{quoted(field.name)} {field.dataType.simpleString()}" for field in fields)


def create_schema(spark: SparkSession, name: str) -> None:
    if not spark.catalog.databaseExists(quoted(name)):
        try:
            spark.sql(f"create schema {quoted(name)}")
        except leases.REFUSALS:
            if not spark.catalog.databaseExists(quoted(name)):  # another machine may have made it
                raise


def _is_version(location: str | None) -> bool:
    return (location or "").rpartition("/")[0].endswith(VERSIONS)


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

    def is_direct(self, location: str) -> bool:
        """Whether rows may go there and back around Spark."""
        return self._allows_direct and storage.is_direct(location)

    @cached_property
    def _allows_direct(self) -> bool:
        return allows_direct_reads(self.spark)

    def describe(self, name: str) -> Description:
        return Description.of(self.spark, self.qualified(name))

    def location(self, name: str) -> str | None:
        """None for a view."""
        return self.describe(name).location

    def change(self, statement: str) -> None:
        leases.confirm()
        self.spark.sql(statement)

    def delete(self, location: str) -> None:
        leases.confirm()
        storage.remove(location)

    def put(self, file: Path, location: str) -> None:
        leases.confirm()
        if not storage.is_encrypted(location):
            return storage.put(str(file), location, file.name)
        spark: Any = self.spark
        if "_jsc" not in vars(spark):
            raise LiftmartError(
                f"Spark encrypts what it writes to {location}, and liftmart load can't do that over"
                " Spark Connect. Run it with a profile that starts Spark, and with no server."
            )
        paths = spark._jvm.org.apache.hadoop.fs.Path
        target = paths(f"{location}/{file.name}")
        store = target.getFileSystem(spark._jsparkSession.sessionState().newHadoopConf())
        store.copyFromLocalFile(paths(storage.location_of(file)), target)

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
        ending = ON_DISK if storage.local_path(root := root or self.folder) else ELSEWHERE
        return f"{root}/{name}{ending}/{uuid.uuid4().hex}"

    def drop(self, name: str, keeping: str | None = None) -> None:
        """Its files go too, if they are a version that liftmart wrote and is not `keeping`."""
        old = self.describe(name)
        self.change(f"drop {'view' if old.is_view else 'table'} {self.qualified(name)}")
        if old.location and old.location != keeping and _is_version(old.location):
            self.delete(old.location)

    def _discard(self, spare: str) -> None:
        """A swap that was killed near its end leaves two names for the same files."""
        if self.exists(spare):
            real = spare.removesuffix(STAGED).removesuffix(BACKUP)
            self.drop(spare, keeping=self.location(real) if self.exists(real) else None)

    def stage(self, name: str) -> str:
        """A free name under which to build the next version."""
        self._discard(name + STAGED)
        return name + STAGED

    def swap_in(self, name: str) -> None:
        """Make the staged table the real one, then delete the one that it replaces."""
        staged, new = self.qualified(name + STAGED), self.describe(name + STAGED)
        old = self.describe(name) if self.exists(name) else None
        if old and _is_version(old.location) and old.is_like(new) and not new.is_partitioned:
            self.point(name, new.location or "")
            self.change(f"drop table {staged}")
        else:
            if old or new.is_partitioned:
                self.make_way(name, keeping=old.location if old else None)
            self._take_place(name, new)
        if old and _is_version(old.location):
            self.delete(old.location or "")

    def make_way(self, name: str, keeping: str | None = None) -> None:
        """Drops the real table. From here on, `recover` puts the staged one in an empty place."""
        staged = self.qualified(name + STAGED)
        self.change(f"alter table {staged} set tblproperties ('{WHOLE}' = 'true')")
        if self.exists(name):
            self.drop(name, keeping)

    def point(self, name: str, location: str) -> None:
        """The metastore then measures the table anew, and Spark plans its joins by that size."""
        self.change(f"alter table {self.qualified(name)} set location {literal(location)}")

    def _properties(self, name: str) -> dict[str, str]:
        return dict(self.spark.sql(f"show tblproperties {self.qualified(name)}").collect())

    def _take_place(self, name: str, new: Description) -> None:
        """Declares the staged files under the real name. It may be killed and done again."""
        real, staged = self.qualified(name), self.qualified(name + STAGED)
        if new.is_partitioned:
            # Where the catalog can rename, which Glue can't, all partitions appear at once.
            with suppress(*leases.REFUSALS):
                return self.change(f"alter table {staged} rename to {real}")
        location = literal(new.location or "")
        self.change(f"create table if not exists {real} like {staged} location {location}")
        properties = self._properties(name + STAGED) | {"comment": new.details.get("Comment", "")}
        if pairs := [
            f"{literal(key)} = {literal(value)}"
            for key, value in properties.items()
            if value and "(redacted)" not in value and key not in (WHOLE, "transient_lastDdlTime")
        ]:
            self.change(f"alter table {real} set tblproperties ({', '.join(pairs)})")
        if new.is_partitioned:
            self.change(f"alter table {real} recover partitions")
        self.change(f"drop table {staged}")

    def unused_versions(self) -> set[str]:
        """The versions in this schema's folder that none of its tables reads, as relative paths."""
        folders = [name for name in storage.children(self.folder) if name.endswith(VERSIONS)]
        unused = {
            f"{f}/{version}" for f in folders for version in storage.children(f"{self.folder}/{f}")
        }
        if not unused:
            return unused
        likely = {folder.rpartition(".")[0] for folder in folders}
        # A renamed table keeps its folder. Asking is slow, so the likely tables come first.
        for name in sorted(self.table_names(), key=lambda name: name not in likely):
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
            self.delete(f"{self.folder}/{version}")

    def recover(self, may_wait: bool = False) -> None:
        """Finish any swap that was killed, unless it may be under way on another machine."""
        spares = [name for name in self.table_names() if name.endswith((STAGED, BACKUP))]
        is_ours = may_wait or leases.number(self.schema)
        if not spares or (leases.is_shared(self.spark) and not is_ours):
            return
        leases.take(self.spark, self.schema, announce)
        for spare in filter(self.exists, spares):
            name = spare.removesuffix(STAGED).removesuffix(BACKUP)
            if spare.endswith(BACKUP) and not self.exists(name):
                self.change(f"alter table {self.qualified(spare)} rename to {self.qualified(name)}")
            elif spare.endswith(STAGED) and WHOLE in self._properties(spare):
                new = self.describe(spare)
                if not self.exists(name) or self.location(name) == new.location:
                    self._take_place(name, new)

    def replace(self, name: str, rows: Output) -> None:
        location = self.new_location(name)
        if not (isinstance(rows, pa.Table) and self.is_direct(location)):
            as_frame(self.spark, rows).write.saveAsTable(
                self.qualified(self.stage(name)), "parquet", path=location
            )
            self.swap_in(name)
            return
        write_parquet(rows, location)
        schema = schema_of(rows)
        exists = self.exists(name)
        old = self.location(name) if exists else None
        is_alike = old and self.read(name).schema.simpleString() == schema.simpleString()
        if old and is_alike and _is_version(old):
            self.point(name, location)
            self.delete(old)
            return
        under = self.stage(name) if exists else name
        self.change(
            f"create table {self.qualified(under)} ({declared(schema.fields)}) using parquet"
            f" location {literal(location)}"
        )
        if exists:
            self.swap_in(name)
