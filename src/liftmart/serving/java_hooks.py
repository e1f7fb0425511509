"""Java classes that Spark's own compiler builds at start, where Spark takes nothing else."""

from pathlib import Path
from typing import Any

from pyspark.sql import SparkSession


def compile_class(spark: SparkSession, source: str, class_folder: Path) -> None:
    """The folder must be on the JVM's class path."""
    java: Any = spark._jvm
    compiler = java.org.codehaus.janino.SimpleCompiler()
    compiler.cook(source)
    for name, code in compiler.getBytecodes().items():
        (class_folder / f"{name}.class").write_bytes(code)
