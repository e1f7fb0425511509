"""The same pipeline in Spark MLlib: assembled once, cached, and cross-fitted on three folds."""

from collections.abc import Iterator
from functools import reduce

import numpy as np
import pandas as pd
from pyspark.ml.classification import LogisticRegression
from pyspark.ml.clustering import KMeans
from pyspark.ml.feature import PCA, StandardScaler, VectorAssembler
from pyspark.ml.functions import array_to_vector, vector_to_array
from pyspark.ml.regression import LinearRegression
from pyspark.sql import DataFrame
from pyspark.sql import functions as F


class Pipeline:
    def __init__(self, table: DataFrame, actions: int) -> None:
        self.names = [name for name in table.columns if name.startswith("x")]
        assembled = VectorAssembler(inputCols=self.names, outputCol="features").transform(table)
        kept = ["id", "y", "features", *(f"d{j}" for j in range(actions))]
        self.rows = assembled.select(*kept, F.pmod(F.hash("id"), F.lit(3)).alias("fold")).cache()

    def residuals(self, action: int) -> DataFrame:
        rows, folds = self.rows.withColumn("d", F.col(f"d{action}")), []
        for fold in range(3):
            train, test = rows.where(F.col("fold") != fold), rows.where(F.col("fold") == fold)
            ridge = LinearRegression(labelCol="y", predictionCol="m", regParam=1e-4)
            logistic = LogisticRegression(labelCol="d", regParam=1e-4, tol=1e-4)
            outcome, propensity = ridge.fit(train.where("d = 0")), logistic.fit(train)
            folds.append(propensity.transform(outcome.transform(test)))
        e = vector_to_array(F.col("probability"))[1].alias("e")
        residual = (F.col("y") - F.col("m")).alias("r")
        return reduce(DataFrame.union, folds).select("id", "features", "d", e, residual)

    @staticmethod
    def att(residuals: DataFrame) -> float:
        odds = "(1 - d) * e / (1 - e)"
        doubly_robust = f"sum(d * r) / sum(d) - sum({odds} * r) / sum({odds})"
        return residuals.where("e < 0.99").selectExpr(doubly_robust).first()[0]

    def customer_effects(self, residuals: DataFrame) -> None:
        """PCA, K-means, the weighted regression on inverse distances, and each taker's effect."""
        scaler = StandardScaler(inputCol="features", outputCol="scaled").fit(self.rows)
        pca = PCA(k=min(300, len(self.names)), inputCol="scaled", outputCol="point")
        projection = pca.fit(scaler.transform(self.rows))
        points = (
            projection.transform(scaler.transform(residuals)).drop("features", "scaled").cache()
        )
        centres = np.array(KMeans(k=20, featuresCol="point", seed=0).fit(points).clusterCenters())

        @F.pandas_udf("array<double>")
        def closeness(batches: Iterator[pd.Series]) -> Iterator[pd.Series]:
            for batch in batches:
                x = np.stack(batch)
                squared = (x**2).sum(1)[:, None] - 2 * x @ centres.T + (centres**2).sum(1)
                inverse = 1 / np.sqrt(np.maximum(squared, 1e-12))
                yield pd.Series(list(inverse / inverse.sum(axis=1, keepdims=True)))

        psi = closeness(vector_to_array(F.col("point"))).alias("psi")
        basis = points.select("id", "d", "e", "r", psi).cache()
        design = basis.withColumns(
            {
                "features": array_to_vector(F.expr("transform(psi, p -> p * (d - e))")),
                "weight": F.expr("d + (1 - d) * e / (1 - e)"),
            }
        )
        final = LinearRegression(labelCol="r", weightCol="weight", fitIntercept=False).fit(design)
        takers = basis.where("d = 1").withColumn("features", array_to_vector(F.col("psi")))
        final.transform(takers).agg(F.avg("prediction")).first()
