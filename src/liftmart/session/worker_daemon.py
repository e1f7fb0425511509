"""Starts embedded Spark's Python workers with their imports done, which saves seconds in each."""

import importlib
import sys

PRELOADED = (
    "pandas",
    "liftmart.pipeline",
    "liftmart.engines.spark.engine",
    "liftmart.attributes.on_spark",
    "sklearn.linear_model",
)

if __name__ == "__main__":
    # Spark puts zips of pyspark first on the path. The installed copy is the same code, and
    # unlike a zip it is compiled already and is not scanned again for every task.
    sys.path[:] = [entry for entry in sys.path if not entry.endswith((".zip", ".jar"))]
    for module in PRELOADED:
        importlib.import_module(module)
    importlib.import_module("liftmart.learning.trees_library").has_lightgbm()
    importlib.import_module("pyspark.daemon").manager()
