"""`liftmart.estimate` on Spark."""

from datetime import date, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from pyspark.ml.classification import LogisticRegression
from pyspark.ml.feature import VectorAssembler
from pyspark.ml.regression import LinearRegression
from pyspark.sql import functions as F
from scipy.special import expit
from statsmodels.api import OLS, add_constant

import liftmart
from benchmarks.arrays import analyse_arrays
from liftmart.engines.spark import blocks, direct, pack
from liftmart.engines.spark.block_store import keep_blocks
from liftmart.engines.spark.table import SparkTable
from liftmart.passes.block import held_out
from liftmart.spec.analyses import TableSpec
from liftmart.tables.planning import table_layout

SPEC = {
    "analysis_name": "test",
    "target_column": "y",
    "treatment_column": "d",
    "cross_fitting": {"repeats": 1},
}


@pytest.fixture(scope="module")
def customers():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(3000, 3)), columns=["a", "b", "c"])
    table["d"] = (rng.random(3000) < expit(table["a"] - 1)).astype(int)
    table["y"] = (
        2 * table["a"]
        + np.abs(table["b"])
        + table["d"] * (2 + 2 * table["c"])
        + rng.normal(size=3000)
    )
    return table


def headline(result):
    (row,) = result.att.collect()
    return row


def effects(frame):
    return frame.toPandas().set_index("customer_id")["effect"].sort_index()


def test_order_partitions_and_the_way_blocks_are_read_change_nothing(spark, customers, monkeypatch):
    first = liftmart.estimate(spark.createDataFrame(customers).coalesce(1), SPEC)
    expected, expected_effects = headline(first), effects(first.htt)
    assert abs(expected["estimate"] - 2) < 3 * expected["std_error"]
    assert len(expected_effects) == expected["n_treated"] and expected_effects.std() > 1
    shuffled = spark.createDataFrame(customers.sample(frac=1, random_state=1)).repartition(7)
    monkeypatch.setattr(blocks, "DRIVER_CELLS", 0)
    for through_spark in (False, True):
        if through_spark:
            monkeypatch.setattr(blocks, "block_files", lambda frame: None)
        else:
            monkeypatch.setattr(blocks, "RESULTS_TO_DRIVER", 1)
        again = liftmart.estimate(shuffled, SPEC)
        monkeypatch.setattr(blocks, "RESULTS_TO_DRIVER", 8)
        assert headline(again)["estimate"] == pytest.approx(
            expected["estimate"], abs=0.001 * expected["std_error"]
        )
        assert effects(again.htt).to_dict() == pytest.approx(expected_effects.to_dict(), abs=1e-4)


def test_columns_read_inside_tasks_pack_exactly_as_through_spark(
    spark, customers, tmp_path, monkeypatch
):
    table = customers.reset_index().assign(
        flag=lambda t: (t["c"] > 0).astype("boolean").mask(t["a"] > 1),
        big=lambda t: 10**15 + t["index"] % 7,
        d=lambda t: t["d"].astype("Int8").mask(t["b"] > 2),
    )
    for part, rows in (
        (1, table[:2000]),
        (2, table[2000:].drop(columns="c").rename(columns={"b": "B"})),
    ):
        (tmp_path / f"part={part}").mkdir()
        rows.to_parquet(tmp_path / f"part={part}" / "a b%.parquet", row_group_size=300)
    stored = spark.read.parquet(str(tmp_path)).where(
        "index % 11 > 0 and index not between 500 and 1300"
    )
    changed = SparkTable(stored.withColumn("a", F.col("a") * 2))
    assert direct.stored_columns(changed.frame) == set(table.columns) - {"a"}
    assert not direct.stored_columns(stored.repartition(2)) | direct.stored_columns(
        stored.union(stored)
    )
    layout = table_layout(
        changed, TableSpec.model_validate(SPEC | {"table": "t", "id_column": "index"})
    )
    monkeypatch.setattr(blocks, "DRIVER_CELLS", 0)
    kept = keep_blocks(pack.pack(changed, layout), f"file:{tmp_path}/_blocks 1%")
    assert (tmp_path / "_blocks 1%" / "main-1.parquet").exists()
    fast = sorted(kept.collect())
    monkeypatch.setattr(pack, "stored_columns", lambda frame: set())
    monkeypatch.setattr(pack, "MAX_PIECES_PER_CUT", 1)
    monkeypatch.setattr(pack.Spool, "of", lambda spark: pack.Spool(by_file=False))
    assert fast == sorted(pack.pack(changed, layout).collect())


@pytest.mark.parametrize(("last", "missing"), [("id % 2", 0), ("nullif(id % 3, 2)", 10)])
def test_one_faulty_column_among_many_flags_is_found(spark, last, missing):
    def layout_of(column):
        flags = [f"id % 2 = 0 as d{j}" for j in range(16)] + [f"{column} as d16"]
        spec = SPEC | {"table": "t", "treatment_column": [f"d{j}" for j in range(17)]}
        frame = spark.range(30).selectExpr("id as y", *flags)
        return table_layout(SparkTable(frame), TableSpec.model_validate(spec))

    assert layout_of(last).missing_values["d16"] == missing
    with pytest.raises(liftmart.SpecError, match="'d16' has the values"):
        layout_of(f"{last} + 1")


def test_clusters_widen_the_interval_as_in_statsmodels(spark):
    rng = np.random.default_rng(0)
    store = np.arange(4000) // 40
    took = (rng.random(100) < 0.4)[store].astype(int)
    y = rng.normal(size=100)[store] + took + rng.normal(size=4000)
    frame = spark.createDataFrame(pd.DataFrame({"store": store, "d": took, "y": y})).repartition(3)
    ours = liftmart.estimate(frame, SPEC | {"cluster_column": "store"}).att_by_method
    (naive,) = ours.where("method = 'naive'").collect()
    theirs = OLS(y, add_constant(took)).fit(cov_type="cluster", cov_kwds={"groups": store})
    assert (naive["estimate"], naive["std_error"]) == pytest.approx(
        (theirs.params[1], theirs.bse[1]), rel=0.02
    )


def test_too_many_features_are_refused_from_the_schema_alone(spark):
    columns = ["y", "d", *(f"x{j}" for j in range(5001))]
    frame = spark.createDataFrame([], ", ".join(f"{name} int" for name in columns))
    with pytest.raises(liftmart.SpecError, match="5,001 features are past the limit of 5,000"):
        liftmart.estimate(frame, SPEC)


def test_columns_of_any_type_and_name_are_adjusted_for(spark):
    rng = np.random.default_rng(0)
    n = 6000
    far, day, price, tier, flag, gap = rng.normal(size=(6, n))
    table = pd.DataFrame(
        {
            "far `from` zero": 1e12 + far,
            "joined.on": [date(2020, 1, 1) + timedelta(round(100 * d)) for d in day],
            "价格 %s": [Decimal(f"{p:.2f}") for p in price],
            "tier's": np.where(tier > 0, "gold", None),
            "{flag}": flag > 0,
            "gappy": np.where(gap > 0.5, rng.choice([np.nan, np.inf, -np.inf], n), 1.0),
            "name": [f"person {i}" for i in range(n)],
        }
    )
    confounding = far + day + price + 2 * (tier > 0) + 2 * (flag > 0) + 2 * (gap > 0.5)
    took = rng.random(n) < expit(0.4 * confounding - 2)
    table["d"] = np.where(np.arange(n) < 30, None, np.where(took, "Yes", "no"))
    table["y"] = confounding + took + rng.normal(size=n)
    table["patchy"] = table["y"].where(np.arange(n) % 10 > 0)
    result = liftmart.estimate(
        spark.createDataFrame(table), SPEC | {"target_column": ["y", "patchy"]}
    )
    rows = {row["outcome"]: row for row in result.att.collect()}
    assert all(abs(row["estimate"] - 1) < 3 * row["std_error"] < 0.15 for row in rows.values())
    assert rows["y"]["status"] == "ok" and rows["y"]["n_treated"] + rows["y"]["n_control"] == n - 30
    assert rows["patchy"]["status_reason"].startswith("600 rows were left out because 'patchy'")


def test_each_value_is_compared_with_the_control_and_idle_text_is_harmless(spark):
    frame = spark.range(150_000).select(
        F.element_at(
            F.lit(["none", "mail", "call"]), (F.pmod(F.hash("id"), F.lit(3)) + 1).cast("int")
        ).alias("d"),
        (F.col("id") % 50_000).cast("string").alias("street"),
        F.randn(1).alias("noise"),
    )
    frame = frame.select(
        "d", "street", (F.col("noise") + F.when(F.col("d") == "call", 5).otherwise(0)).alias("y")
    )
    rows = {
        row["action"]: row
        for row in liftmart.estimate(frame, SPEC | {"control_value": "none"}).att.collect()
    }
    assert {action: round(row["estimate"], 1) for action, row in rows.items()} == {
        "call": 5,
        "mail": 0,
    }
    assert rows["call"]["n_control"] == frame.where("d = 'none'").count()
    assert rows["call"]["status"] == "ok"


@pytest.mark.parametrize(
    ("keys", "error", "words"),
    [
        ({"id_column": "kind"}, liftmart.DataError, "Duplicate ids"),
        (
            {"features": ["aa"]},
            liftmart.SpecError,
            "features: there is no column 'aa'. Did you mean 'a'?",
        ),
        ({"features": ["y"]}, liftmart.SpecError, "a target"),
        ({"treatment_column": "kind"}, liftmart.SpecError, "control_value"),
        ({"target_column": "kind"}, liftmart.SpecError, "must hold numbers"),
    ],
)
def test_a_spec_that_does_not_fit_the_table_is_refused(spark, customers, keys, error, words):
    with pytest.raises(error) as raised:
        liftmart.estimate(
            spark.createDataFrame(customers.assign(kind=list("xyz") * 1000)), SPEC | keys
        )
    assert words in str(raised.value)


def test_codes_long_numbers_and_missing_values_from_a_table(spark):
    rng = np.random.default_rng(0)
    place, tract, tenure = (
        rng.integers(1200, size=6000),
        rng.integers(80, size=6000),
        rng.normal(size=6000),
    )
    hidden = rng.normal(size=1200)[place] + rng.normal(size=80)[tract] + tenure
    took = rng.random(6000) < expit(0.5 * hidden - 1)
    table = pd.DataFrame(
        {
            "id": np.arange(6000),
            "postcode": [f"AB{p}" for p in place],
            "tract": 10**10 * (1 + tract % 2) + tract,  # float32 would merge these
            "first_seen": (1.6e15 + 1e13 * tenure).astype(int).astype(str),
            "d": took,
            "y": np.where(
                rng.random(6000) < 0.008, -999, 2 * hidden + took + rng.normal(size=6000)
            ),
        }
    )
    keys = {"id_column": "id", "missing_values": {"y": [-999]}}
    result = liftmart.estimate(spark.createDataFrame(table), SPEC | keys)
    row = headline(result)
    assert abs(row["estimate"] - 1) < 3 * row["std_error"] < 0.15
    assert result.htt.count() == row["n_treated"] < (took & (table["y"] != -999)).sum()


def layout_for(frame, **keys):
    return table_layout(SparkTable(frame), TableSpec.model_validate(SPEC | {"table": "t"} | keys))


def test_numbers_and_dates_as_text_are_used_but_ids_and_names_are_not(spark):
    texts = {
        "income": "string(50000 + id)",
        "seen": "string(timestamp(id * 9999))",
        "account_id": "string(50000 + id)",
        "name": "concat('person ', id)",
        "phone": "concat('415.555.', 1000 + id)",
    }
    frame = spark.range(200).selectExpr(
        "id as y", "id % 2 as d", *(f"{value} as {name}" for name, value in texts.items())
    )
    layout = layout_for(frame.withColumn("same", F.lit(3)), features=["*", "seen"])
    assert layout.adjusted_for == ["income", "seen"]
    assert layout.unused == ["account_id", "name", "phone"]
    assert {column.name for column in layout.study.unsettled} == {"income", "same"}
    with pytest.raises(liftmart.SpecError, match="'paid' holds amounts as text"):
        layout_for(frame.withColumn("paid", F.expr("concat('$', format_number(y * 99.5, 2))")))


def test_a_wildcard_ignores_spacing_but_not_where_words_end(spark):
    names = ["y", "d", "post_spend", "Post Orders", "PostVisits", "postcode"]
    frame = spark.createDataFrame([], ", ".join(f"`{name}` int" for name in names))
    assert layout_for(frame, exclude_features=["post_*"]).study.features == ["postcode"]


def test_a_control_value_neither_inverts_a_flag_nor_merges_arms(spark):
    frame = spark.range(30).selectExpr(
        "id as y", "id % 2 as d", "1 + id % 3 as tier", "substr('NTF', 1 + id % 3, 1) as arm"
    )
    with pytest.raises(liftmart.SpecError, match="those with 'd' its controls"):
        layout_for(frame, treatment_column=["tier", "d"], control_value=1)
    study = layout_for(frame, treatment_column="arm", control_value="N").study
    assert [comparison.action for comparison in study.comparisons] == ["F", "T"]


def test_ids_are_spelled_alike_whatever_their_type(spark):
    table = SparkTable(spark.sql("select 12345678d a, 12345678.00bd b, '12345678.0' c, '007' d"))
    assert table.frame.select(*map(table.id_text, "abcd")).first() == (*["12345678"] * 3, "007")


def test_an_empty_table_is_not_estimable(spark, customers):
    assert (
        headline(liftmart.estimate(spark.createDataFrame(customers).limit(0), SPEC))["status"]
        == "not_estimable"
    )


def test_spark_ml_linear_classes_match_mllib_on_the_shared_passes(spark, customers):
    stages = [
        {
            "stage": "outcome_model",
            "algorithm": "spark.ml.regression.LinearRegression",
            "hyperparams": {"regParam": 0.5, "elasticNetParam": 0.0},
        },
        {
            "stage": "propensity_model",
            "algorithm": "spark.ml.classification.LogisticRegression",
            "hyperparams": {"regParam": 0.05},
        },
    ]
    x = customers[["a", "b", "c"]].to_numpy() * [1, 10, 0.1]
    found = analyse_arrays(
        x, customers["d"].to_numpy(), customers["y"].to_numpy(), {"model_stages": stages}
    )
    (block,), profile = found.blocks.blocks, found.fits.shared.profile
    training = customers.assign(a=x[:, 0], b=x[:, 1], c=x[:, 2]).iloc[
        block.arrays["row"][~held_out(block.group, found.study)[0]]
    ]
    frame = VectorAssembler(inputCols=["a", "b", "c"], outputCol="features").transform(
        spark.createDataFrame(training)
    )
    theirs = {
        "control_outcome": LinearRegression(labelCol="y", regParam=0.5).fit(frame.where("d = 0")),
        "propensity": LogisticRegression(labelCol="d", regParam=0.05, tol=1e-9).fit(frame),
    }
    for stage, model in theirs.items():
        units = 1 if stage == "propensity" else profile.outcomes.scale[0]
        ours = found.fits.comparisons[0].of(stage).linear.coefficients[0, 1:] * units
        assert ours == pytest.approx(
            model.coefficients.toArray() * profile.expansion.scale, abs=5e-4
        )


def test_a_spark_ml_forest_fits_and_its_stored_models_score_new_customers(spark, customers):
    forest = {
        "stage": "outcome_model",
        "algorithm": "spark.ml.regression.RandomForestRegressor",
        "hyperparams": {"numTrees": 5, "featureSubsetStrategy": "all"},
    }
    frame = spark.createDataFrame(customers.reset_index())
    result = liftmart.estimate(frame, SPEC | {"id_column": "index", "model_stages": [forest]})
    row = headline(result)
    assert abs(row["estimate"] - 2) < 3 * row["std_error"] < 0.4
    newcomers = spark.createDataFrame(
        [("low", 0.0, 0.0, -1.0), ("high", 0.0, 0.0, 1.0)], ["index", "a", "b", "c"]
    )
    assert effects(result.score(newcomers)).to_dict() == pytest.approx(
        {"low": 0, "high": 4}, abs=0.6
    )


def test_a_yes_or_no_outcome_is_one_and_zero(spark, customers):
    churned = (customers["y"] > 1).astype(float).mask(customers.index % 200 == 0)
    numbers, words = (
        headline(liftmart.estimate(spark.createDataFrame(rows.reset_index()), spec))
        for spec in [SPEC | {"id_column": "index"}]
        for rows in (
            customers.assign(y=churned),
            customers.assign(y=churned.map({1: "Yes", 0: " no"}).fillna("N/A")),
        )
    )
    assert words == numbers and words["estimate"] > 0.1


def test_with_three_arms_everyone_is_scored_for_each_action(spark, customers):
    arm = np.array(["none", "letter", "call"])[customers.index % 3]
    truth = {"letter": 3 * customers["c"], "call": -3 * customers["c"]}
    table = customers.assign(
        d=arm, y=customers["a"] + sum(t * (arm == a) for a, t in truth.items())
    )
    table["y"] += np.random.default_rng(1).normal(size=len(table))
    keys = {"id_column": "index", "control_value": "none"}
    result = liftmart.estimate(spark.createDataFrame(table.reset_index()), SPEC | keys)
    for action, scores in result.customer_scores.toPandas().groupby("action"):
        scores = scores.set_index(scores["customer_id"].astype(int)).sort_index()
        assert list(scores["took_action"]) == list(arm == action)
        others = (arm != action) & (arm != "none")
        assert np.corrcoef(scores["effect"][others], truth[action][others])[0, 1] > 0.9


def test_a_column_with_a_value_for_each_customer_is_refused_as_a_segment(spark, customers):
    frame = spark.createDataFrame(customers.assign(contact=[f"p{i}" for i in customers.index]))
    with pytest.raises(liftmart.SpecError, match="single people out"):
        liftmart.estimate(frame, SPEC | {"segments": ["contact"]})
