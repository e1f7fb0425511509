"""Predicted attributes through dbt."""

import numpy as np
import pandas as pd
import pytest
from pyspark.sql import functions as F

from liftmart.attributes import token_sets
from liftmart.attributes.on_spark import KnownLabels, Vectors
from liftmart.attributes.tokens import split_text
from liftmart.engines.spark.table import SparkTable
from liftmart.errors import SpecError
from liftmart.limits import MAX_TOKENS_PER_CUSTOMER
from liftmart.warehouse.upkeep import token_vectors

pytestmark = pytest.mark.lengthy

N = 3000
CHILDREN = {
    "attribute_name": "has_children",
    "labels": {"table": "known", "column": "children"},
    "as_of": "2024-03-01",
    "tokens": ["product_id", "apps", "device"],
    "learners": ["logistic"],
}
AGE = CHILDREN | {"attribute_name": "age", "labels": {"table": "known", "column": "age"}}
ANALYSIS = {
    "analysis_name": "offer",
    "table": "offers",
    "id_column": "customer_id",
    "treatment_column": "took",
    "target_column": "spend",
    "features": ["has_children"],
    "segments": ["has_children"],
    "features_as_of": "2024-03-01",
    "cross_fitting": {"repeats": 1},
}
RNG = np.random.default_rng(0)
TRUTH = pd.DataFrame(
    {
        "customer_id": np.arange(N),
        "children": RNG.choice(["yes", "no"], N, p=[0.4, 0.6]),
        "age": RNG.choice(["18-29", "30-59", "60+"], N),
    }
)


@pytest.fixture(scope="module")
def project(new_project, spark):
    project, parent = new_project("attributes"), (TRUTH["children"] == "yes").to_numpy()
    who = np.repeat(np.arange(N - 100), 12)  # the last hundred have bought nothing
    toys = parent[who] & (RNG.random(len(who)) < 0.4)
    lines = pd.DataFrame(
        {
            "customer_id": who,
            "occurred_at": pd.Timestamp("2024-01-01")
            + pd.to_timedelta(RNG.integers(0, 60, len(who)), "D"),
            "amount": 1.0,
            "product_id": np.where(
                toys, RNG.integers(0, 8, len(who)), RNG.integers(4, 200, len(who))
            ).astype(str),
        }
    )
    # From as_of on, a product gives the age away. Nothing may learn from it.
    later = lines[:N].assign(
        customer_id=TRUTH["customer_id"],
        product_id=TRUTH["age"],
        occurred_at=pd.Timestamp("2024-03-01"),
    )
    phones = {"18-29": "小明的手机", "30-59": "Office Phone", "60+": "おじいちゃんのスマホ"}
    devices = TRUTH["age"].map(phones).where(RNG.random(N) < 0.7) + TRUTH.index.astype(str)
    apps = [["maps", "school"] if p and RNG.random() < 0.3 else ["maps"] for p in parent]
    took = RNG.random(N) < 0.2 + 0.3 * parent
    spend = 3 * parent + took * np.where(parent, 4, 1) + RNG.normal(size=N)
    for name, table in {
        "transactions": pd.concat([lines, later]),
        "customers": pd.DataFrame({"customer_id": range(N), "device": devices, "apps": apps}),
        "known": TRUTH[::3].astype({"customer_id": float}),
        "offers": pd.DataFrame({"customer_id": range(N), "took": took, "spend": spend}),
    }.items():
        project.catalog.replace(name, spark.createDataFrame(table))
    for name, spec in {
        "children": CHILDREN,
        "age": AGE,
        "offer": ANALYSIS,
        "early": ANALYSIS | {"analysis_name": "early", "features_as_of": "2024-02-01"},
        "typo": CHILDREN | {"attribute_name": "typo", "tokens": ["devise"]},
    }.items():
        project.write(f"specs/{name}.json", spec)
    marts = "verdict attribute_scores attribute_drift att_by_method segment_effects"
    project.dbt("run", "--select", *(f"+liftmart_{mart}" for mart in marts.split()))
    return project


def test_text_is_split_into_words_and_unspaced_scripts_into_pairs(spark):
    ((tokens,),) = spark.range(1).select(split_text(F.lit("Zoë's 小米手机 9"))).collect()
    assert set(tokens) == {"zoë's 小米手机 9", "zoë", "s", "9", *"小米手机", "小米", "米手", "手机"}


@pytest.mark.parametrize("spooled_parts", [0, 64])
def test_token_sets_are_those_of_sparks_collect_set(spark, monkeypatch, spooled_parts):
    monkeypatch.setattr(token_sets, "MAX_SPOOLED_PARTS", spooled_parts)
    monkeypatch.setattr(token_sets, "PART_LINES", 2_000)
    lines = spark.range(0, 6_000, 1, 3).selectExpr(
        "string(if(id < 4000, 0, id % 97)) as customer_id",
        "string(nullif(hash(id) % 3000, 7)) token",
    )
    hashes = F.sort_array(F.collect_set(F.xxhash64("token")))
    theirs = lines.dropna().groupBy("customer_id").agg(F.slice(hashes, 1, MAX_TOKENS_PER_CUSTOMER))
    assert dict(token_sets.token_sets(lines).collect()) == dict(theirs.collect())


@pytest.mark.parametrize(
    ("stray", "words"), [("Yes", "both 'Yes' and 'yes'"), ("ys", "each value needs 10")]
)
def test_a_stray_label_is_refused(spark, stray, words):
    label = f"case when id = 0 then '{stray}' when id % 2 = 0 then 'yes' else 'no' end as label"
    known = spark.range(40).selectExpr("string(id) as customer_id", label)
    labels = KnownLabels(SparkTable(known), "label")
    with pytest.raises(SpecError, match=words):
        Vectors(known, []).labelled(labels, labels.values(), "labels")


def test_bad_specs_fail_alone_and_name_the_cause(project):
    runs = {row["analysis_name"]: row for row in project.rows("select * from runs")}
    assert {name for name, run in runs.items() if run["is_current"]} == {
        "has_children",
        "age",
        "offer",
    }
    assert "as of 2024-03-01, which is after 2024-02-01" in runs["early"]["status_reason"]
    assert "Did you mean 'device'?" in runs["typo"]["status_reason"]


@pytest.mark.parametrize(("name", "column"), [("has_children", "children"), ("age", "age")])
def test_everyone_is_scored_and_unknown_customers_labels_reach_the_precision(project, name, column):
    scores = project.catalog.read("attribute_scores").where(F.col("attribute_name") == name)
    both = scores.toPandas().astype({"customer_id": int}).merge(TRUTH, validate="1:1")
    assert len(both) == N and both["score"].between(0, 1).all()
    fresh = both[both["customer_id"] % 3 > 0]
    precision = (fresh["label"] == fresh[column]).groupby(fresh["label"]).mean()
    assert set(precision.index) == set(TRUTH[column]) and precision.min() >= 0.8
    assert fresh["label"].notna().mean() > 0.6


def test_the_metrics_show_which_family_tells_and_nothing_after_as_of_does(project):
    query = "select * from attribute_metrics where attribute_name = 'age'"
    rows = {row["dropped_family"]: row for row in project.rows(query)}
    assert rows["device"]["auc"] == pytest.approx(0.5, abs=0.06) and rows[None]["auc"] > 0.85
    assert rows["product_id"]["family_coverage"] == pytest.approx((N - 100) / N)
    assert len(token_vectors(project.catalog).partitions()) == 1 + 3


def test_an_analysis_adjusts_for_the_attribute_and_is_split_by_it(project):
    methods = dict(project.rows("select method, estimate from att_by_method"))
    truth = (4 * 0.4 * 0.5 + 1 * 0.6 * 0.2) / (0.4 * 0.5 + 0.6 * 0.2)
    assert abs(methods["doubly_robust"] - truth) < 0.35 < 0.8 < methods["naive"] - truth
    by_label = dict(project.rows("select segment_value, estimate from segment_effects"))
    assert by_label["yes"] > by_label["no"] + 2


@pytest.mark.slow
def test_a_new_version_reuses_the_vectors_and_conflicting_labels_block(project, changing):
    for name in ("early", "typo", "offer"):
        (project.folder / "specs" / f"{name}.json").unlink()
    vectors = project.catalog.read("liftmart_token_vectors").inputFiles()
    known = project.catalog.read("known")
    project.catalog.replace("torn", known.union(known.limit(3).withColumn("age", F.lit("0-17"))))
    project.write(
        "specs/age.json",
        AGE
        | {
            "labels": {"table": "torn", "column": "age"},
            "as_of": "2024-02-28",
            "tokens": ["device"],
        },
    )
    project.write("specs/children.json", CHILDREN | {"tokens": ["apps"]})
    assert not project.dbt("run", "--select", "+liftmart_ledger").success
    kept = set(project.catalog.read("liftmart_token_vectors").inputFiles()) & set(vectors)
    assert len({file.rpartition("/")[0] for file in kept}) == 2  # everyone, and the apps
    assert project.rows("select analysis_name from runs where status = 'blocked'") == [("age",)]
    assert project.rows("select count(*), count(distinct model_version) from attribute_scores") == [
        (2 * N, 2)
    ]
    query = "select psi > 0.25, status from attribute_drift where attribute_name = 'has_children'"
    assert project.rows(f"{query} order by published_at") == [(None, "skipped"), (True, "fail")]
