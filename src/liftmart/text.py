"""Users' names and values in SQL and in comparisons."""

import json
import re

ATTRIBUTE = "attribute:"
ID_NAME = re.compile(r"(?i:(.*[\s_-])?id)|.*[a-z](Id|ID)")

GROUP = re.compile(r"(.*_)?(household|family|user|customer|account|store|shop|branch|site|school)")
PERIOD = re.compile(r"(.*_)?(date|day|week|month|quarter|year|period|wave|cohort|batch|phase)")


def quoted(name: str) -> str:
    """A Spark SQL identifier."""
    return "`" + name.replace("`", "``") + "`"


def literal(value: str) -> str:
    """A Spark SQL string. A dollar is escaped too, or Spark would substitute ${...} in it."""
    return "'" + value.replace("\\", "\\\\").replace("'", "\\'").replace("$", "\\u0024") + "'"


def loosely(name: str) -> str:
    """Makes "Customer ID", "CustomerID" and "customer_id" the same."""
    return re.sub(r"[\s_-]+", "", name).lower()


def plain_name(name: str) -> str:
    """A column of customers under its own name."""
    return name.removeprefix(ATTRIBUTE)


def rounded_number(value: float) -> str:
    """Two digits, for a message."""
    return f"{float(f'{value:.2g}'):,.12g}"


def in_words(name: str) -> str:
    """Makes "Post Orders" and "PostOrders" into post_orders, and leaves postcode as it is."""
    return re.sub(r"[\s_-]+|(?<=[a-z])(?=[A-Z])", "_", name).lower()


def as_json(value: object) -> str:
    """As one would type it into a spec."""
    return json.dumps(value, ensure_ascii=False)
