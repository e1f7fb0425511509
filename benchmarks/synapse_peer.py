"""SynapseML's double machine learning on the speed benchmark's table, with linear learners.

    OTHER_VENV/bin/python benchmarks/synapse_peer.py build/speed/1000000-200-50-False JARS

Its jars are for Spark 3.5, so it needs an environment of its own, with pyspark 3.5 and synapseml
1.1.0. JARS is a folder with com.microsoft.azure:synapseml-core_2.12:1.1.0 and what that depends on.
It has no ATT and no standard error: this is one partially linear fit on two folds.
"""

import sys
import time

from pyspark.ml.classification import LogisticRegression
from pyspark.ml.regression import LinearRegression
from pyspark.sql import SparkSession
from synapse.ml.causal import DoubleMLEstimator

if __name__ == "__main__":
    settings = {"spark.driver.extraClassPath": f"{sys.argv[2]}/*", "spark.driver.memory": "9g"}
    spark = SparkSession.builder.config(map=settings).getOrCreate()
    started, table = time.perf_counter(), spark.read.parquet(sys.argv[1])
    model = DoubleMLEstimator(
        treatmentCol="d0",
        outcomeCol="y",
        treatmentModel=LogisticRegression(),
        outcomeModel=LinearRegression(),
        maxIter=1,
    ).fit(table.select("y", "d0", *(name for name in table.columns if name.startswith("x"))))
    print(f"{model.getAvgTreatmentEffect():.3f} in {time.perf_counter() - started:.0f} s")
