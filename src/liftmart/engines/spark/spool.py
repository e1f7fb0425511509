"""Large values on their way from one task to another.

Where all tasks share a machine, a value goes to a file and Spark shuffles only the file's name,
which spares it four trips through the JVM. Such tasks are never retried, so each is read once.
"""

import os
import re
import tempfile
from dataclasses import dataclass

import pyarrow as pa
from pyspark.sql import SparkSession

PIECES_SCHEMA = "part int, piece binary"


@dataclass(frozen=True)
class Spool:
    by_file: bool

    @classmethod
    def of(cls, spark: SparkSession) -> Spool:
        master = spark.conf.get("spark.master", None) or ""
        return cls(bool(re.fullmatch(r"local(\[(\*|\d+)\])?", master)))

    def send(self, value: bytes | pa.Buffer) -> bytes | pa.Buffer:
        if not self.by_file:
            return value
        folder = os.environ["SPARK_LOCAL_DIRS"].split(",")[0]  # Spark empties it when it stops
        with tempfile.NamedTemporaryFile(dir=folder, prefix="liftmart-", delete=False) as file:
            file.write(value)
        return os.fsencode(file.name)

    def receive(self, cell: pa.Scalar) -> pa.Buffer:
        if not self.by_file:
            return cell.as_buffer()
        with pa.OSFile(path := os.fsdecode(cell.as_py())) as file:
            value = file.read_buffer()
        os.remove(path)
        return value
