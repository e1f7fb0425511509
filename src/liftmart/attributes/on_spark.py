"""An attribute on Spark: a bounded sample of the labels to the driver, and scores for everyone."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from liftmart.arrays import Array
from liftmart.attributes.fitting import Labelled
from liftmart.attributes.models import AttributeModel
from liftmart.attributes.thresholds import UNLABELLED, assign, can_be_labelled
from liftmart.engines.spark.frames import as_frame, local_frame
from liftmart.engines.spark.table import SparkTable
from liftmart.engines.spark.versions import to_arrow
from liftmart.errors import SpecError, nearest
from liftmart.limits import MAX_LABEL_VALUES
from liftmart.tables.values import TRUTH

SCORES_SCHEMA = (
    "customer_id string, score double, scored_value string, label string, chances array<float>"
)
MAX_EXAMPLES = 100_000
MAX_EXAMPLE_TOKENS = 20_000_000
MIN_EXAMPLES = 10  # of each value


@dataclass(frozen=True)
class KnownLabels:
    table: SparkTable
    column: str

    @property
    def _rows(self) -> DataFrame:
        unit = self.table.id_text(self.table.resolve("customer_id", "labels"))
        label = self.table.own_text(self.table.resolve(self.column, "labels"))
        rows = self.table.frame.select(unit.alias("customer_id"), label.alias("label"))
        return rows.where(F.col("label").isNotNull())

    @property
    def _by_customer(self) -> DataFrame:
        agrees = (F.min("label") == F.max("label")).alias("agrees")
        return self._rows.dropna().groupBy("customer_id").agg(F.min("label").alias("label"), agrees)

    @property
    def frame(self) -> DataFrame:
        return self._by_customer.where("agrees").drop("agrees")

    def faults(self) -> tuple[int, int, int]:
        """Labelled rows, those without an id, and customers with labels that disagree."""
        rows, with_id = self._rows.select(F.count("*"), F.count("customer_id")).collect()[0]
        return rows, rows - with_id, self._by_customer.where(~F.col("agrees")).count()

    def values(self) -> list[str]:
        """With two values the second is the one that is scored: the yes, or else the rarer."""
        found = self.frame.groupBy("label").count().take(MAX_LABEL_VALUES + 1)
        counts = {row[0]: row[1] for row in found}
        if len(counts) > MAX_LABEL_VALUES:
            raise SpecError(
                f"labels: {self.column!r} has more than the limit of {MAX_LABEL_VALUES} values."
                " Group them into bands."
            )
        spellings: dict[str, str] = {}
        for value in sorted(counts):
            if (other := spellings.setdefault(value.casefold(), value)) != value:
                raise SpecError(
                    f"labels: {self.column!r} has both {other!r} and {value!r}. Spell them alike."
                )
        if len(counts) != 2:
            return sorted(counts)
        is_yes_or_no = all(value.lower() in TRUTH for value in counts)
        return sorted(counts, key=lambda v: (TRUTH[v.lower()] if is_yes_or_no else -counts[v], v))


@dataclass(frozen=True)
class Vectors:
    everyone: DataFrame
    families: list[DataFrame]

    def _joined(self, customers: DataFrame, families: list[DataFrame]) -> DataFrame:
        for number, family in enumerate(families):
            named = family.select("customer_id", F.col("tokens").alias(f"family{number}"))
            customers = customers.join(named, "customer_id", "left")
        return customers.withColumn("key", F.xxhash64("customer_id"))

    def labelled(self, labels: KnownLabels, values: list[str], key: str) -> Labelled:
        """A sample by hash, within bounds on both rows and tokens."""
        spark = self.everyone.sparkSession
        known = labels.frame.join(self.everyone, "customer_id", "semi")
        drawn = to_arrow(known.orderBy(F.xxhash64(F.lit(1), "customer_id")).limit(MAX_EXAMPLES))
        for value in set(pc.unique(drawn["label"]).to_pylist()) - set(values):
            raise SpecError(f"{key}: {value!r} is not among the labels.{nearest(value, values)}")
        ids = F.broadcast(
            local_frame(spark, zip(drawn["customer_id"].to_pylist()), "customer_id string")
        )
        found = [family.join(ids, "customer_id", "semi") for family in self.families]
        tokens = sum(f.select(F.sum(F.size("tokens"))).collect()[0][0] or 0 for f in found)
        drawn = drawn[: int(len(drawn) * min(1, MAX_EXAMPLE_TOKENS / max(tokens, 1)))]
        y = pc.index_in(drawn["label"], pa.array(values, pa.string())).to_numpy().astype(np.int64)
        counts = dict(zip(values, np.bincount(y, minlength=len(values)).tolist(), strict=True))
        common = sum(count >= MIN_EXAMPLES for count in counts.values())
        if common < 2:
            raise SpecError(
                f"{key}: two values need {MIN_EXAMPLES} customers each who are known before as_of,"
                f" and there are {counts}. Do the ids match those of the raw tables?"
            )
        if common < len(values) and key == "labels":  # a stray would drag down the mean recall
            counts = dict.fromkeys(values, 0) | dict(known.groupBy("label").count().collect())
            if min(counts.values()) < MIN_EXAMPLES:
                raise SpecError(
                    f"{key}: each value needs {MIN_EXAMPLES} customers who are known before as_of,"
                    f" and there are {counts}. Mend the rare values, group them, or make them null."
                )
        chosen = as_frame(spark, drawn.append_column("y", pa.array(y)))
        rows = to_arrow(self._joined(chosen, found)).sort_by("key").combine_chunks().to_batches()[0]
        return Labelled(*_tokens(rows), rows["y"].to_numpy())

    def scores(self, model: AttributeModel) -> DataFrame:
        rows = self._joined(self.everyone.select("customer_id"), self.families)
        return rows.mapInArrow(partial(_scored, model), SCORES_SCHEMA)


def _tokens(batch: pa.RecordBatch) -> tuple[Array, list[pa.Array]]:
    families = [batch[name] for name in batch.schema.names if name.startswith("family")]
    return batch["key"].to_numpy().view(np.uint64), families


def _scored(model: AttributeModel, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    values = pa.array(model.values, pa.string())
    for batch in batches:
        keys, families = _tokens(batch)
        chances = model.folds.chances(keys, families)
        label = assign(chances, model.thresholds, can_be_labelled(families, model.needed_families))
        size, n_values = chances.shape
        scored = np.ones(size, int) if n_values == 2 else chances.argmax(axis=1)
        offsets = np.arange(size + 1, dtype=np.int32) * n_values
        yield pa.record_batch(
            {
                "customer_id": batch["customer_id"],
                "score": chances[np.arange(size), scored],
                "scored_value": values.take(scored),
                "label": values.take(pa.array(label, mask=label == UNLABELLED)),
                "chances": pa.ListArray.from_arrays(offsets, chances.astype(np.float32).ravel()),
            }
        )
