"""The marts' names and columns, as the dbt package declares them."""

from functools import cache
from typing import Any

import pyarrow as pa
import yaml

from liftmart.release import package_folder

TYPES = {
    "string": pa.string(),
    "double": pa.float64(),
    "bigint": pa.int64(),
    "int": pa.int32(),
    "boolean": pa.bool_(),
    "date": pa.date32(),
    "timestamp": pa.timestamp("us", "UTC"),
}
LOADER: Any = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


@cache
def contracts() -> dict[str, dict[str, Any]]:
    """Each mart's YAML, by the name that analysts query."""
    files = sorted((package_folder() / "models" / "marts").glob("*/*.yml"))
    models = [model for file in files for model in yaml.load(file.read_bytes(), LOADER)["models"]]
    return {model["config"]["alias"]: model for model in models}


def schema_of(mart: str) -> pa.Schema:
    return pa.schema({c["name"]: TYPES[c["data_type"]] for c in contracts()[mart]["columns"]})
