"""A table that grows one whole partition at a time.

The files are written first, and the partition is then added to the metastore in one step.
Readers see all of it or none, which INSERT can't promise after a killed job.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow.dataset import partitioning
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

from liftmart import storage
from liftmart.catalog.schema import Catalog, declared
from liftmart.engines.spark.block_store import write_blocks
from liftmart.engines.spark.frames import Dataset, Output, as_frame, read_parquet, write_parquet
from liftmart.text import literal

SUFFIX = ".runs"
UNFINISHED = "_unfinished"
SHAPED_BY = "_shaped_by"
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
        self.catalog.spark.sql(f"alter table {self.catalog.qualified(self.name)} {change}")

    def _partition(self, value: str) -> str:
        return f"partition ({self.key} = {literal(value)})"

    def ensure(self, schema: StructType) -> None:
        """Create the table, or add the columns that a newer release writes."""
        fields = [field for field in schema.fields if field.name != self.key]
        if self.catalog.exists(self.name):
            known = self.catalog.read(self.name).columns
            if added := [field for field in fields if field.name not in known]:
                self._alter(f"add columns ({declared(added)})")
            return
        # Finished folders outlive the metastore. They are taken up again under a staged name,
        # so that the real name never has only some of them.
        staged = self.catalog.qualified(self.catalog.stage(self.name)) if self.folders() else None
        self.catalog.spark.sql(
            f"create table {staged or self.catalog.qualified(self.name)} ({declared(fields)},"
            f" {self.key} string)"
            f" using parquet partitioned by ({self.key}) location {literal(self.folder)}"
        )
        if staged:
            self._register(staged, self.folders())
            self.catalog.swap_in(self.name)

    def is_shaped_by(self, version: str) -> bool:
        """Whether it has the columns that this code's later models and marts read."""
        stamp = storage.read_text(f"{self.folder}/{SHAPED_BY}")
        return stamp == version and self.catalog.exists(self.name)

    def shape(self, schema: StructType, version: str) -> None:
        self.ensure(schema)
        storage.write_text(self.folder, SHAPED_BY, version)

    def take_up_finished(self) -> None:
        if self.catalog.exists(self.name):
            self._register(self.catalog.qualified(self.name), self.folders() - self.partitions())

    def _register(self, table: str, values: set[str]) -> None:
        for value in values:
            files = set(storage.children(self._folder_of(value)))
            # Not _SUCCESS, which a cluster may turn off. _temporary is a write under way.
            if files and not files & {UNFINISHED, "_incoming", "_temporary"}:
                self.catalog.spark.sql(f"alter table {table} add {self._partition(value)}")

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

        path = self.catalog.direct_path(self._folder_of(value))
        return Dataset(self.catalog.spark, frame, partial(read_parquet, path) if path else None)

    def whole(self, values: set[str], schema: pa.Schema) -> pa.Table:
        """A short table's rows with their keys, in the keys' order. `values` are its partitions."""
        key, path = pa.field(self.key, pa.string()), self.catalog.direct_path(self.folder)
        if not values:
            return schema.append(key).empty_table()
        if path is None:
            return self.catalog.read(self.name).toArrow().sort_by(self.key)
        folders = partitioning(pa.schema([key]), flavor="hive")
        wanted = [(self.key, "in", values)]
        return pq.read_table(
            path, schema=schema.append(key), partitioning=folders, filters=wanted
        ).sort_by(self.key)

    def add(self, value: str, rows: Output, check: Callable[[], None] = lambda: None) -> None:
        """`check` may raise once the rows are written, and they are then never read."""
        folder = self._folder_of(value)
        storage.remove(folder)  # a killed build's
        storage.write_text(folder, UNFINISHED, "")
        if isinstance(rows, pa.Table) and (path := self.catalog.direct_path(folder)):
            write_parquet(rows, path)
        elif self.name in BLOCK_TABLES:
            write_blocks(as_frame(self.catalog.spark, rows), folder)
        else:
            as_frame(self.catalog.spark, rows).drop(self.key).write.parquet(folder, "append")
        check()
        storage.remove_file(f"{folder}/{UNFINISHED}")
        self._alter(f"add if not exists {self._partition(value)}")

    def drop(self, values: set[str]) -> None:
        for value in values and values & self.partitions():
            self._alter(f"drop {self._partition(value)}")
        for value in values & self.folders():
            storage.remove(self._folder_of(value))

    def keep_only(self, values: set[str]) -> None:
        if unwanted := self.folders() - values:
            self.drop(unwanted - (self.catalog.inherited() - self.partitions()))


def stored_tables(catalog: Catalog) -> list[RunTable]:
    names = [name for name in storage.children(catalog.folder) if name.endswith(SUFFIX)]
    return [RunTable(catalog, name.removesuffix(SUFFIX)) for name in names]


def run_tables(catalog: Catalog) -> list[RunTable]:
    """Every table that has a partition for each run."""
    return [table for table in stored_tables(catalog) if table.key == "run_id"]
