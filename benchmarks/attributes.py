"""Predicted attributes on simulated purchases, beside MLlib.

    python -m benchmarks.attributes build/attributes

Each trial is another attribute of the same customers, with its own telling products and its own
labelled few. Precision and recall are measured on everyone else. Times run from the log to stored
scores, on a started Spark session. MLlib's thresholds follow liftmart's rule, on a held-out fifth.
"""

import argparse
import time
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
from pyspark.ml.classification import LogisticRegression
from pyspark.ml.feature import ChiSqSelector, CountVectorizer
from pyspark.ml.functions import vector_to_array
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from scipy.special import expit

from liftmart.arrays import Array
from liftmart.attributes.families import EVERYONE, Family
from liftmart.attributes.fitting import fit_attribute
from liftmart.attributes.on_spark import KnownLabels, Vectors
from liftmart.attributes.thresholds import assign, choose_thresholds
from liftmart.attributes.tokens import TokenSource
from liftmart.engines.spark.table import SparkTable
from liftmart.session.opening import open_session
from liftmart.spec.attributes import AttributeSpec

TARGET, TOKENS, LINES_EACH, KNOWN_SHARE = 0.8, 100_000, 30, 0.05


def baskets(customers: int) -> tuple[Array, Array]:
    """Who bought, and what: a long tail of products, with tastes that make them correlated."""
    rng = np.random.default_rng(0)
    who = np.repeat(
        np.arange(customers), 1 + rng.negative_binomial(3, 3 / (LINES_EACH + 2), customers)
    )
    rank = (np.exp(rng.random(len(who)) * np.log(TOKENS / 20 + 1)) * 20 - 20).astype(int)
    taste = rng.integers(8, size=customers)[who]
    return who, np.where(rng.random(len(who)) < 0.4, rank // 8 * 8 + taste, rank)


def truth(who: Array, product: Array, trial: int) -> Array:
    rng = np.random.default_rng(1 + trial)
    index = np.bincount(who, (rng.normal(size=TOKENS) * (rng.random(TOKENS) < 0.1))[product])
    return (
        rng.random(len(index)) < expit(2.5 * (index - index.mean()) / index.std() - 0.7)
    ).astype(int)


def stored(frame: DataFrame, path: Path) -> DataFrame:
    frame.write.parquet(str(path), "overwrite")
    return frame.sparkSession.read.parquet(str(path))


def build_vectors(lines: DataFrame, out: Path) -> Vectors:
    usable = lines.withColumns({"is_usable": F.lit(True), "occurred_on": F.lit(date(2024, 1, 1))})
    nobody = usable.limit(0).withColumn("valid_from", F.col("occurred_on"))
    source = TokenSource(
        {"transactions": usable, "events": nobody, "customers": nobody}, date(2024, 2, 1), 365
    )
    products = Family("product_id", "transactions", "product_id")
    everyone, family = (
        stored(source.vectors(f), out / f"vectors{f.name}") for f in (EVERYONE, products)
    )
    return Vectors(everyone, [family])


def ours(vectors: Vectors, known: DataFrame, learners: list[str] | None, out: Path) -> DataFrame:
    keys = {"attribute_name": "a", "as_of": "2024-02-01", "tokens": ["product_id"]}
    keys |= {"labels": {"table": "known", "column": "label"}, "target_precision": TARGET}
    spec = AttributeSpec.model_validate(keys | ({"learners": learners} if learners else {}))
    labels = KnownLabels(SparkTable(known), "label")
    labelled = vectors.labelled(labels, values := labels.values(), "labels")
    model, _ = fit_attribute(spec, values, labelled, None, [1.0], lambda _: None)
    return stored(vectors.scores(model), out / "scores")


def mllib(lines: DataFrame, known: DataFrame, out: Path) -> tuple[DataFrame, Array]:
    sets = lines.groupBy("customer_id").agg(F.collect_set("product_id").alias("tokens")).cache()
    rows = (
        sets.join(F.broadcast(known), "customer_id")
        .withColumn("fold", F.pmod(F.hash("customer_id"), F.lit(5)))
        .cache()
    )
    train, held = rows.where("fold > 0"), rows.where("fold = 0")
    counter = CountVectorizer(inputCol="tokens", outputCol="counts", vocabSize=TOKENS, minDF=3).fit(
        train
    )
    selector = ChiSqSelector(numTopFeatures=20_000, featuresCol="counts", outputCol="features").fit(
        counter.transform(train)
    )

    def features(frame: DataFrame) -> DataFrame:
        return selector.transform(counter.transform(frame))

    train, held = (features(part).select("features", "label").cache() for part in (train, held))
    chance = vector_to_array(F.col("probability"))[1].alias("chance")
    trials = []
    for penalty in (1e-3, 3e-4, 1e-4):
        model = LogisticRegression(regParam=penalty, standardization=False, tol=1e-4).fit(train)
        p, y = model.transform(held).select(chance, "label").toPandas().to_numpy().T
        trials.append((choose_thresholds(np.column_stack([1 - p, p]), y, TARGET), model))
    thresholds, model = max(trials, key=lambda trial: trial[0].recall)
    scores = stored(model.transform(features(sets)).select("customer_id", chance), out / "theirs")
    return scores, thresholds.cuts


def judge(name: str, seconds: float, scores: pd.DataFrame, y: Array, is_known: Array) -> None:
    customer = scores["customer_id"].astype(int).to_numpy()
    label, actual = (
        scores["label"].to_numpy()[~is_known[customer]],
        y[customer][~is_known[customer]],
    )
    precision = [(actual[label == value] == value).mean() for value in (0, 1)]
    recall = np.mean([(label[actual == value] == value).mean() for value in (0, 1)])
    print(
        f"{name:<28}{seconds:6.1f} s  precision {np.round(precision, 3)}  recall {recall:.3f}",
        flush=True,
    )


def labels_of(spark: SparkSession, y: Array, is_known: Array) -> DataFrame:
    ids = np.flatnonzero(is_known)
    return spark.createDataFrame(pd.DataFrame({"customer_id": ids.astype(str), "label": y[ids]}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--customers", type=int, default=1_000_000)
    parser.add_argument("--trials", type=int, default=10)
    args = parser.parse_args()
    (out := args.out.resolve()).mkdir(parents=True, exist_ok=True)
    who, product = baskets(args.customers)
    order = np.random.default_rng(0).permutation(len(who))
    pd.DataFrame({"customer_id": who[order], "product_id": product[order]}).to_parquet(out / "log")
    spark = open_session(out, {}, print)
    lines = spark.read.parquet(str(out / "log")).selectExpr(
        "string(customer_id)", "string(product_id)"
    )
    build_vectors(lines.limit(200_000), out)  # warms the JVM
    started = time.perf_counter()
    vectors = build_vectors(lines, out)
    print(f"{len(who):,} lines; the vectors took {time.perf_counter() - started:.1f} s", flush=True)
    for trial in range(args.trials):
        y = truth(who, product, trial)
        is_known = np.random.default_rng([2, trial]).random(len(y)) < KNOWN_SHARE
        known = labels_of(spark, y, is_known)
        for learners in [["logistic"], None][: 1 if trial else 2]:
            started = time.perf_counter()
            scores = ours(vectors, known, learners, out)
            seconds = time.perf_counter() - started
            rows = scores.selectExpr("customer_id", "coalesce(int(label), -1) as label")
            judge(
                f"trial {trial}, {(learners or ['every learner'])[0]}",
                seconds,
                rows.toArrow().to_pandas(),
                y,
                is_known,
            )
        if not trial:
            started = time.perf_counter()
            scores, cuts = mllib(lines, known, out)
            seconds, rows = time.perf_counter() - started, scores.toArrow().to_pandas()
            rows["label"] = assign(np.column_stack([1 - rows["chance"], rows["chance"]]), cuts)
            judge("trial 0, MLlib, in all", seconds, rows, y, is_known)
            spark.catalog.clearCache()


if __name__ == "__main__":
    main()
