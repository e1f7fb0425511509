"""A table in memory packs into the very blocks that Spark makes of it."""

from datetime import date, timedelta
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest
from pyspark.sql import functions as F

from liftmart import pipeline
from liftmart.engines.local.engine import LocalEngine
from liftmart.engines.local.hashing import xxhash64
from liftmart.engines.local.table import LocalTable
from liftmart.engines.spark.engine import SparkEngine
from liftmart.engines.spark.frames import as_frame
from liftmart.engines.spark.table import SparkTable
from liftmart.engines.spark.versions import dealt, from_arrow, to_arrow
from liftmart.spec.reading import parse_spec

N = 700


@pytest.fixture(scope="module")
def rows():
    rng = np.random.default_rng(0)
    numbers, whole = rng.normal(size=N), rng.integers(-(10**6), 10**6, N)

    def gappy(values, kind=None):
        return pa.array([None if rng.random() < 0.05 else value for value in values], kind)

    return pa.table(
        {
            "id": gappy(np.arange(N) * 1e5),
            "name": gappy([f" {'é顧x' * (i % 17)}{i} " for i in range(N)]),
            "store": gappy(rng.choice([1e-4, 0.5, 3.0, 2.5e7, -1e21, *range(40)], N)),
            "d": gappy(rng.choice([0.0, 1.0, 2.5], N)),
            "flag": gappy(numbers > 0),
            "y": gappy(np.where(whole % 50, numbers, -999)),
            "churned": gappy(rng.choice(["Yes", " no", "N/A", ""], N).tolist()),
            "small": gappy(whole % 5, pa.int8()),
            "medium": gappy(whole, pa.int32()),
            "long": gappy(10**15 + whole % 30),
            "single": gappy(numbers * 0, pa.float32()),
            "endless": gappy(np.where(whole % 9, numbers, np.inf)),
            "price": gappy([Decimal(int(n)) / 100 for n in whole], pa.decimal128(10, 2)),
            "wide": gappy([Decimal(int(n) * 128) for n in whole // 10**4], pa.decimal128(30, 4)),
            "day": gappy([date(2020, 1, 1) + timedelta(int(n % 900)) for n in whole]),
            "moment": gappy((16 * 10**14 + 10**7 * whole).tolist(), pa.timestamp("us", "UTC")),
            "amount_text": gappy([f"{n}e-2" for n in whole]),
            "time_text": gappy(
                [
                    f"2021-3-{1 + n % 29} {n % 25}:{n % 59:02d}"
                    + ["", ":07", ":07.5Z", ":07+01:00"][n % 4]
                    for n in whole
                ]
            ),
            "tier": gappy(rng.choice(["gold", "Gold ", "", "plain"], N).tolist()),
            "zip": gappy([f"AB{n % 60}" for n in whole]),
        }
    )


def test_hashes_are_sparks_for_every_type(spark, rows):
    table, frame = LocalTable(rows), from_arrow(spark, rows)
    theirs = to_arrow(frame.select([F.xxhash64(name).alias(name) for name in rows.column_names]))
    for name in rows.column_names:
        assert xxhash64([table.column(name)], N).tolist() == theirs[name].to_pylist(), name


@pytest.mark.parametrize(
    "keys",
    [
        {"treatment_column": "flag", "segments": ["small", "price", "tier", "day"]},
        {"treatment_column": "d", "control_value": 0, "id_column": "id", "cluster_column": "store"},
        {"treatment_column": "flag", "id_column": "name", "cluster_column": "moment"},
    ],
)
def test_layouts_and_blocks_are_the_same(spark, rows, keys):
    shared = {"analysis_name": "a", "table": "t", "target_column": ["y", "churned"]}
    spec = parse_spec(shared | {"missing_values": {"y": [-999], "tier": ["plain"]}} | keys, "spec")
    here, there = LocalTable(rows), SparkTable(from_arrow(spark, rows))
    layout = pipeline.plan(here, spec)
    assert layout.model_dump() == pipeline.plan(there, spec).model_dump()
    theirs = SparkEngine.for_a_program(spark).pack(there, layout).one_by_one()
    for one, other in zip(LocalEngine().pack(here, layout).blocks, theirs, strict=True):
        assert one.arrays.keys() == set(other.arrays)
        for name, values in one.arrays.items():
            np.testing.assert_array_equal(values, other.arrays[name], name)


def test_combinations_are_the_same(spark, rows):
    here, there = LocalTable(rows), SparkTable(from_arrow(spark, rows))
    for name in (name for name in here.names if here.kind(name) != "other" and name != "tier"):
        lengths = {name: 10, "tier": None}
        assert here.combinations(lengths, 50) == there.combinations(lengths, 50), name


def test_no_row_is_lost_after_an_empty_chunk(spark, rows):
    assert as_frame(spark, pa.concat_tables([rows[:5], rows[:0], rows[5:]])).count() == N


@pytest.mark.parametrize("parts", [1, 7, 40])
def test_rows_are_dealt_to_the_partition_that_they_name(spark, parts):
    rows = dealt(spark.range(100).selectExpr("int(id) as part"), parts, "part")
    found = rows.selectExpr("part", "spark_partition_id()").collect()
    assert len(found) == 100 and all(part % parts == where for part, where in found)
