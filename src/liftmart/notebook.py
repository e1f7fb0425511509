"""`liftmart.estimate`: a table spec on a Spark DataFrame, without dbt."""

import atexit
import logging
import os
import sys
import tempfile
import uuid
from functools import cached_property
from pathlib import Path
from typing import Any

from pyspark import StorageLevel
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from liftmart.errors import DataError, SpecError
from liftmart.packing.columns import Table
from liftmart.packing.pack import pack
from liftmart.packing.table_layout import table_layout
from liftmart.spark.block_store import keep_blocks
from liftmart.spark.scoring import score_customers
from liftmart.spark.stages import Stages, read_customer_models, read_fits, read_unmatched
from liftmart.spec.analyses import TableSpec
from liftmart.spec.reading import parse_spec, read_json
from liftmart.warehouse import storage

ESTIMATE_COLUMNS = (
    "method string, estimand string, estimate double, std_error double, ci_low double,"
    " ci_high double, p_value double, q_value double, n_treated bigint, n_control bigint,"
    " status string, status_reason string, comparison string, baseline double,"
    " status_code string, is_rate boolean"
)
EFFECT_COLUMNS = ("action", "outcome", "customer_id", "effect", "std_error", "ci_low", "ci_high")
SCRATCH_SETTING = "spark.liftmart.scratch"

log = logging.getLogger("liftmart")


class _Scratch:
    """Keeps blocks in a folder if there is one that all tasks see, else on the executors' disks."""

    def __init__(self, spark: SparkSession) -> None:
        master = spark.conf.get("spark.master", None) or ""
        context = getattr(spark, "_sc", None)  # absent over Spark Connect
        shared = spark.conf.get(SCRATCH_SETTING, None)
        root = shared or spark.conf.get("spark.sql.warehouse.dir")
        self.folder, self.has_folder = f"{root}/liftmart-{uuid.uuid4().hex}", bool(shared)
        if context is not None and master.split("[")[0] == "local":
            if not shared:
                self.folder, self.has_folder = f"file:{tempfile.mkdtemp(prefix='liftmart-')}", True
            if "PYSPARK_PYTHON" not in os.environ:  # the default, python3, may not have liftmart
                context.pythonExec = sys.executable
        if self.has_folder:
            atexit.register(storage.remove, self.folder)

    def keep(self, frame: DataFrame) -> DataFrame:
        if not self.has_folder:
            return frame.localCheckpoint(storageLevel=StorageLevel.DISK_ONLY_2)
        return keep_blocks(frame, f"{self.folder}/{uuid.uuid4().hex}")


class Result:
    """The results of one analysis, as Spark DataFrames with the marts' result columns."""

    def __init__(self, frame: DataFrame, spec: TableSpec) -> None:
        self._name = F.lit(spec.analysis_name).alias("analysis_name")
        self._scratch = _Scratch(frame.sparkSession)
        table = Table(frame)
        layout = table_layout(table, spec)
        if layout.duplicate_ids:
            raise DataError(
                f"Duplicate ids: {layout.duplicate_ids:,} rows repeat another's"
                f" {layout.id_column!r}."
                " The table must have one row per unit."
            )
        log.info("features: %s", ", ".join(layout.adjusted_for))
        packed = self._scratch.keep(pack(table, layout))
        self._stages = Stages(layout, packed, f"{self._scratch.folder}/models", log.info)
        self._fits = read_fits(self._stages.fit())
        self._predictions = self._scratch.keep(self._stages.predict(self._fits))
        self._findings = self._stages.effects(self._fits, self._predictions)

    @property
    def features(self) -> list[str]:
        return self._stages.layout.study.features

    @property
    def att_by_method(self) -> DataFrame:
        rows = self._findings.where(F.col("kind") == "estimates")
        parsed = rows.withColumn("finding", F.from_json("finding", ESTIMATE_COLUMNS))
        return parsed.select(self._name, "action", "outcome", "finding.*")

    @property
    def att(self) -> DataFrame:
        return self.att_by_method.where(F.col("method") == "doubly_robust").drop("method")

    def _effects(self, everyone: bool) -> DataFrame:
        models = read_customer_models(self._findings)
        unmatched = read_unmatched(self._findings)
        effects = self._stages.customer_effects(
            self._fits, self._predictions, models, everyone, unmatched
        )
        return effects.where(F.col("effect").isNotNull())

    @cached_property
    def htt(self) -> DataFrame:
        return self._effects(everyone=False).select(self._name, *EFFECT_COLUMNS)

    @cached_property
    def customer_scores(self) -> DataFrame:
        """An effect for every customer, whether or not they acted."""
        return self._effects(everyone=True).select(self._name, "*")

    def score(self, customers: DataFrame) -> DataFrame:
        """Effects for other customers, who have the same id and feature columns."""
        models = read_customer_models(self._findings)
        scores = score_customers(self._stages, self._fits, models, customers, self._scratch.keep)
        return scores.select(self._name, "*")


def estimate(df: DataFrame, spec: dict[str, Any] | str | os.PathLike[str]) -> Result:
    """Estimate a table spec, given as a dict or a path, on a DataFrame with one row per unit."""
    if not isinstance(df, DataFrame):
        raise DataError(
            f"liftmart.estimate needs a Spark DataFrame, not a {type(df).__module__.split('.')[0]}"
            f" {type(df).__name__}. Convert it with spark.createDataFrame(df)."
        )
    source = "the spec" if isinstance(spec, dict) else Path(spec).name
    content = spec if isinstance(spec, dict) else read_json(Path(spec))
    if content.keys() & {"actions", "attribute_name"}:
        raise SpecError(f"{source} is not a table spec, so it needs the dbt models: run dbt build.")
    parsed = parse_spec({"table": "the DataFrame"} | content, source)
    if not isinstance(parsed, TableSpec):
        raise SpecError(f"{source} is not a table spec.")
    try:
        return Result(df, parsed)
    except SpecError as error:
        raise SpecError(f"{source}: {error}") from None
