"""Packs DataFrames into blocks, and keeps them where every task can read them."""

import atexit
import os
import sys
import tempfile
import uuid
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pyspark.sql import DataFrame, SparkSession

from liftmart import storage
from liftmart.engines.spark.block_store import keep_blocks
from liftmart.engines.spark.blocks import SparkBlocks
from liftmart.engines.spark.direct import use_storage_of
from liftmart.engines.spark.frames import Dataset
from liftmart.engines.spark.pack import pack
from liftmart.engines.spark.spark_ml import SparkMlModels
from liftmart.engines.spark.table import SparkTable
from liftmart.engines.spark.versions import kept_on_executors
from liftmart.passes.study import Study
from liftmart.tables.layout import Layout

SCRATCH_SETTING = "spark.liftmart.scratch"


@dataclass(frozen=True)
class SparkEngine:
    spark: SparkSession
    model_folder: str  # where Spark ML writes its models
    scratch: str | None = None  # a folder that all tasks see; without one, the executors' disks

    @classmethod
    def for_a_program(cls, spark: SparkSession) -> SparkEngine:
        """On a session of the user's own. What it stores goes when the program ends."""
        use_storage_of(spark)
        master = spark.conf.get("spark.master", None) or ""
        context = getattr(spark, "_sc", None)  # absent over Spark Connect
        shared = spark.conf.get(SCRATCH_SETTING, None)
        root = shared or spark.conf.get("spark.sql.warehouse.dir")
        folder, is_shared = f"{root}/liftmart-{uuid.uuid4().hex}", bool(shared)
        if context is not None and master.split("[")[0] == "local":
            if not shared:
                folder, is_shared = (
                    storage.location_of(Path(tempfile.mkdtemp(prefix="liftmart-"))),
                    True,
                )
            if "PYSPARK_PYTHON" not in os.environ:  # the default, python3, may not have liftmart
                context.pythonExec = sys.executable
        if is_shared:
            atexit.register(storage.remove, folder)
        return cls(spark, f"{folder}/models", folder if is_shared else None)

    @cached_property
    def spark_ml(self) -> SparkMlModels:
        return SparkMlModels(self.spark, self.model_folder)

    def _keep(self, frame: DataFrame) -> DataFrame:
        if self.scratch is None:
            return kept_on_executors(frame)
        return keep_blocks(frame, f"{self.scratch}/{uuid.uuid4().hex}")

    def blocks(self, study: Study, packed: Dataset) -> SparkBlocks:
        """Those that are stored already."""
        return SparkBlocks(study, packed, self._keep)

    def pack(self, table: SparkTable, layout: Layout, for_scoring: bool = False) -> SparkBlocks:
        packed = pack(table, layout, for_scoring)
        kept = self._keep(packed) if isinstance(packed, DataFrame) else packed
        return self.blocks(layout.study, Dataset.of(self.spark, kept))
