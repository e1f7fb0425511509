"""A table that grows one whole partition at a time.

The files are written first, and the partition is then added to the metastore in one step.
Readers see all of it or none, which INSERT can't promise after a killed job.
Where machines share the warehouse, each lease writes to a folder of its own inside the
partition's, so a job that outlives its lease can't add files to what is read.
"""

import uuid
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any

import pyarrow as pa
from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

from liftmart import storage
from liftmart.catalog import leases
from liftmart.catalog.schema import Catalog, declared
from liftmart.engines.spark.block_store import write_blocks
from liftmart.engines.spark.frames import Dataset, Output, as_frame, read_parquet, write_parquet
from liftmart.engines.spark.versions import to_arrow
from liftmart.text import literal

SUFFIX = ".runs"
UNFINISHED = "_unfinished"
SHAPED_BY = "_shaped_by"
RECOVERING = "recovering"  # in place of a version, until the finished folders are taken up
ATTEMPT = "attempt-"
READS_AT_ONCE = 8
BLOCK_TABLES = ("liftmart_blocks", "liftmart_predictions")
KEYS = {  # of the tables whose partitions are not runs
    "liftmart_ledger": "commit_number",
    "liftmart_token_vectors": "vectors_id",
    "liftmart_stg_action_costs_rows": "version",
}


@dataclass(frozen=True)
class RunTable:
    catalog: Catalog
    name: str

    @property
    def key(self) -> str:
        return KEYS.get(self.name, "run_id")

    @property
    def folder(self) -> str:
        return f"{self.catalog.folder}/{self.name}{SUFFIX}"

    def _alter(self, change: str) -> None:
        self.catalog.change(f"alter table {self.catalog.qualified(self.name)} {change}")

    def _partition(self, value: str) -> str:
        return f"partition ({self.key} = {literal(value)})"

    def ensure(self, schema: StructType) -> None:
        """Create the table, or add the columns that a newer release writes."""
        fields = [field for field in schema.fields if field.name != self.key]
        if self.catalog.exists(self.name):
            known = self.catalog.read(self.name).columns
            if added := [field for field in fields if field.name not in known]:
                self._alter(f"add columns ({declared(added)})")
        else:
            if self.folders():  # they outlive the metastore
                storage.write_text(self.folder, SHAPED_BY, RECOVERING)
            self.catalog.change(
                f"create table {self.catalog.qualified(self.name)} ({declared(fields)},"
                f" {self.key} string)"
                f" using parquet partitioned by ({self.key}) location {literal(self.folder)}"
            )
        if storage.read_text(f"{self.folder}/{SHAPED_BY}") == RECOVERING:
            self.take_up_finished()
            storage.remove_file(f"{self.folder}/{SHAPED_BY}")

    def is_shaped_by(self, version: str) -> bool:
        """Whether it has the columns that this code's later models and marts read."""
        stamp = storage.read_text(f"{self.folder}/{SHAPED_BY}")
        return stamp == version and self.catalog.exists(self.name)

    def shape(self, schema: StructType, version: str) -> None:
        self.ensure(schema)
        storage.write_text(self.folder, SHAPED_BY, version)

    def take_up_finished(self) -> None:
        found = []
        for value in self.folders() - self.partitions() if self.catalog.exists(self.name) else []:
            folder = self._attempts(value)[-1]
            files = set(storage.children(folder))
            # Not _SUCCESS, which a cluster may turn off. _temporary is a write under way.
            if files and not files & {UNFINISHED, "_incoming", "_temporary"}:
                found.append(f"{self._partition(value)} location {literal(folder)}")
        if found:
            self._alter(f"add if not exists {' '.join(found)}")

    def _attempts(self, value: str) -> list[str]:
        """The folders that may hold a partition's files, the latest last."""
        folder = self._folder_of(value)
        names = storage.children(folder)
        attempts = [f"{folder}/{name}" for name in names if name.startswith(ATTEMPT)]
        return attempts if len(attempts) == len(names) > 0 else [folder, *attempts]

    def _read(self, value: str, columns: list[str] | None = None, where: Any = None) -> pa.Table:
        folder, *others = self._attempts(value)
        if others:
            relation = f"{self.catalog.qualified(self.name)} {self._partition(value)}"
            described = self.catalog.spark.sql(f"describe table extended {relation}").collect()
            folder = [row[1] for row in described if row[0] == "Location"][-2]  # then the table's
        return read_parquet(folder, columns, where)

    def _folder_of(self, value: str) -> str:
        return f"{self.folder}/{self.key}={value}"

    def folders(self) -> set[str]:
        prefix = f"{self.key}="
        return {
            name.removeprefix(prefix)
            for name in storage.children(self.folder)
            if name.startswith(prefix)
        }

    def partitions(self) -> set[str]:
        if not (self.folders() and self.catalog.exists(self.name)):
            return set()
        rows = self.catalog.spark.sql(
            f"show partitions {self.catalog.qualified(self.name)}"
        ).collect()
        return {row[0].partition("=")[2] for row in rows}

    def rows(self, value: str) -> Dataset:
        """Those of one partition, which the caller knows to be there."""

        def frame() -> DataFrame:
            return self.catalog.read(self.name).where(F.col(self.key) == value)

        is_direct = self.catalog.is_direct(self.folder)
        return Dataset(self.catalog.spark, frame, partial(self._read, value) if is_direct else None)

    def whole(self, values: set[str], schema: pa.Schema) -> pa.Table:
        """A short table's rows, in the order of its partitions, which are `values`."""
        if values and not self.catalog.is_direct(self.folder):
            return to_arrow(self.catalog.read(self.name)).sort_by(self.key).drop_columns(self.key)
        with ThreadPoolExecutor(READS_AT_ONCE) as pool:
            parts = [schema.empty_table(), *pool.map(self._read, sorted(values))]
        return pa.concat_tables(parts, promote_options="permissive")

    def add(self, value: str, rows: Output, check: Callable[[], None] = lambda: None) -> None:
        """`check` may raise once the rows are written, and they are then never read."""
        folder = self._folder_of(value)
        self.catalog.delete(folder)  # a killed build's
        if lease := leases.number(self.catalog.schema):
            folder += f"/{ATTEMPT}{lease:09d}-{uuid.uuid4().hex[:8]}"
        storage.write_text(folder, UNFINISHED, "")
        if isinstance(rows, pa.Table) and self.catalog.is_direct(folder):
            write_parquet(rows, folder)
        elif self.name in BLOCK_TABLES:
            write_blocks(as_frame(self.catalog.spark, rows), folder)
        else:
            as_frame(self.catalog.spark, rows).drop(self.key).write.parquet(folder, "append")
        check()
        leases.confirm()
        storage.remove_file(f"{folder}/{UNFINISHED}")
        try:
            self._alter(f"add {self._partition(value)} location {literal(folder)}")
        except AnalysisException:
            if value not in self.partitions():
                raise
            self._alter(f"{self._partition(value)} set location {literal(folder)}")

    def drop(self, values: set[str]) -> None:
        for value in values and values & self.partitions():
            self._alter(f"drop {self._partition(value)}")
        for value in values & self.folders():
            self.catalog.delete(self._folder_of(value))

    def keep_only(self, values: set[str]) -> None:
        if unwanted := self.folders() - values:
            self.drop(unwanted - (self.catalog.inherited() - self.partitions()))


def stored_tables(catalog: Catalog) -> list[RunTable]:
    names = [name for name in storage.children(catalog.folder) if name.endswith(SUFFIX)]
    return [RunTable(catalog, name.removesuffix(SUFFIX)) for name in names]


def run_tables(catalog: Catalog) -> list[RunTable]:
    """Every table that has a partition for each run."""
    return [table for table in stored_tables(catalog) if table.key == "run_id"]
