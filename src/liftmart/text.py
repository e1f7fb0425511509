"""Users' names and values in SQL and in comparisons."""

import re

ID_NAME = re.compile(r"(?i:(.*[\s_-])?id)|.*[a-z](Id|ID)")


def quoted(name: str) -> str:
    """A Spark SQL identifier."""
    return "`" + name.replace("`", "``") + "`"


def literal(value: str) -> str:
    """A Spark SQL string. A dollar is escaped too, or Spark would substitute ${...} in it."""
    return "'" + value.replace("\\", "\\\\").replace("'", "\\'").replace("$", "\\u0024") + "'"


def loosely(name: str) -> str:
    """Makes "Customer ID", "CustomerID" and "customer_id" the same."""
    return re.sub(r"[\s_-]+", "", name).lower()
