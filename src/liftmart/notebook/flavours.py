"""The kinds of table that `estimate` takes. Results come back as the same kind."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import pyarrow as pa

from liftmart.engines.local.engine import LocalEngine
from liftmart.engines.local.table import LocalTable
from liftmart.errors import DataError
from liftmart.pipeline import Engine
from liftmart.tables.table import Table
from liftmart.text import loosely


class Flavour(NamedTuple):
    table: Table
    engine: Engine
    convert: Callable[[pa.Table], Any]


def _is_a(frame: object, module: str, *classes: str) -> bool:
    """A library that was never imported made no frame, and some are slow to import or absent."""
    found = sys.modules.get(module)
    return bool(found) and isinstance(frame, tuple(getattr(found, name) for name in classes))


def _from_pandas(frame: Any, named: set[str]) -> pa.Table:
    """An index counts as a column if the spec names it, or if it has a name and repeats."""
    columns = [(str(name), values) for name, values in frame.items()]
    repeating = [] if frame.index.is_unique else [str(name) for name in frame.index.names]
    wanted = set(map(loosely, [*named, *repeating])) - {loosely(name) for name, _ in columns}
    for name in frame.index.names:
        if name is not None and loosely(str(name)) in wanted:
            columns.append((str(name), frame.index.get_level_values(name)))

    def converted(values: Any) -> pa.Array:
        import pandas as pd

        kind = getattr(values.dtype, "categories", values).dtype
        if isinstance(kind, pd.IntervalDtype | pd.PeriodDtype):  # Arrow has neither
            values = values.astype(object).where(values.notna(), None).astype("string")
        try:
            return pa.array(values, from_pandas=True)
        except pa.ArrowException, TypeError, OverflowError:  # objects of several types
            return pa.array(values.astype("string"), from_pandas=True)

    return pa.table([converted(values) for _, values in columns], [name for name, _ in columns])


def flavour_of(frame: Any, named: set[str]) -> Flavour:
    """`named` are the columns that the spec names."""
    if _is_a(frame, "pyspark.sql", "DataFrame"):
        from liftmart.engines.spark.engine import SparkEngine
        from liftmart.engines.spark.frames import as_frame
        from liftmart.engines.spark.table import SparkTable

        spark = frame.sparkSession
        return Flavour(
            SparkTable(frame), SparkEngine.for_a_program(spark), partial(as_frame, spark)
        )
    convert: Callable[[pa.Table], Any]
    if _is_a(frame, "pandas", "DataFrame"):
        rows, convert = _from_pandas(frame, named), pa.Table.to_pandas
    elif _is_a(frame, "polars", "DataFrame", "LazyFrame"):
        polars = sys.modules["polars"]
        portable = frame.lazy().cast({polars.Int128: polars.Decimal(38, 0)})
        rows, convert = portable.collect().to_arrow(), polars.from_arrow
    elif hasattr(frame, "__arrow_c_stream__") and hasattr(frame, "schema"):
        rows, convert = pa.table(frame), pa.table
    else:
        raise DataError(
            "liftmart.estimate needs a pandas, Polars, Arrow or Spark table with one row for each"
            f" customer, not a {type(frame).__name__}. For a file, read it first, such as with"
            " pandas.read_csv."
        )
    return Flavour(LocalTable(rows), LocalEngine(), convert)


def table_alike(frame: Any, named: set[str], is_local: bool) -> Table:
    """Another table, which must be for the same engine as the study's."""
    table = flavour_of(frame, named).table
    if isinstance(table, LocalTable) != is_local:
        kind = "a pandas, Polars or Arrow table" if is_local else "a Spark DataFrame"
        raise DataError(f"This result is from {kind}, so the customers must be one too.")
    return table
