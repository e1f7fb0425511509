"""Runs the dbt package's own SQL on tables in memory, so that no mart is written twice.

Jinja fills in each model as dbt would, and sqlglot turns its Spark SQL into DuckDB's.
"""

import json
import re
import threading
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import duckdb
import pyarrow as pa
import sqlglot
from jinja2 import Environment, Template
from sqlglot import exp

from liftmart.contracts import contracts, schema_of
from liftmart.release import package_folder
from liftmart.text import literal

THIS_RUN = "'this_run'"
FROM_JSON = re.compile(r"from_json\(\s*(\w+),\s*'([^']*)'\s*\)")
MACROS = ("runs.sql", "costs.sql", "checks/status.sql", "checks/distributions.sql")


@cache
def _files() -> dict[str, Path]:
    return {path.stem: path for path in (package_folder() / "models").rglob("*.sql")}


@cache
def _macros() -> Template:
    texts = ((package_folder() / "macros" / name).read_text() for name in MACROS)
    return Environment().from_string("".join(texts))


def _json_shape(kind: exp.DataType) -> Any:
    if kind.is_type("array"):
        return [_json_shape(kind.expressions[0])]
    if kind.is_type("struct"):
        return {field.name: _json_shape(field.args["kind"]) for field in kind.expressions}
    return kind.sql("duckdb")


def _for_duckdb(call: re.Match[str]) -> str:
    """Spark gives from_json its columns as SQL, and DuckDB as JSON."""
    shape = _json_shape(exp.DataType.build(f"struct<{call[2]}>", dialect="spark"))
    return f"json_transform({call[1]}, '{json.dumps(shape)}')"


@cache
def _model(name: str) -> exp.Expr:
    declared = contracts().get(name.removeprefix("liftmart_"), {}).get("columns", [])
    project = SimpleNamespace(action_costs=list, compares_runs=False)
    macros = SimpleNamespace(project=lambda: project)
    context = {
        "liftmart": macros,
        "execute": True,
        "ref": lambda *names: names[-1],
        "model": {"columns": {column["name"]: column for column in declared}},
    }
    vars(macros).update(vars(_macros().make_module(context)))
    sql = Environment().from_string(_files()[name].read_text()).render(context)
    return sqlglot.parse_one(FROM_JSON.sub(_for_duckdb, sql), read="spark")


class LocalMarts:
    """`sources` stand for the models that dbt stores. Each is asked for when it is first read."""

    def __init__(self, run_id: str, sources: Mapping[str, Callable[[], pa.Table]]) -> None:
        self._run_id, self._sources = literal(run_id), sources
        self._database = duckdb.connect(config={"threads": 1, "enable_external_access": False})
        self._database.execute("set timezone = 'UTC'")
        self._made: dict[str, bool] = {}
        self._lock = threading.RLock()

    def _sql(self, query: exp.Expr) -> str | None:
        """None if it reads something that only a warehouse has, such as the logs."""
        own = {cte.alias for cte in query.find_all(exp.CTE)}
        names = {table.name for table in query.find_all(exp.Table)} - own
        return (
            query.sql("duckdb", comments=False, unsupported_level=sqlglot.ErrorLevel.IGNORE)
            if all(map(self._make, names))
            else None
        )

    def _make(self, name: str) -> bool:
        if name not in self._made:
            path, is_made = _files().get(name), True
            if name in self._sources:
                self._database.register(name, self._sources[name]())
            elif name in contracts():
                self._database.register(name, self.mart(name))
            elif path and path.parent.name != "features" and (sql := self._sql(_model(name))):
                if THIS_RUN in sql:  # dbt's materialisation adds this column
                    sql = f"select *, {THIS_RUN} as run_id from ({sql})"
                    sql = sql.replace(THIS_RUN, self._run_id)
                self._database.execute(f"create table {name} as {sql}")
            else:
                is_made = False
            self._made[name] = is_made
        return self._made[name]

    def mart(self, name: str) -> pa.Table:
        schema = schema_of(name)
        with self._lock:
            if not self._make(f"liftmart_{name}"):
                return schema.empty_table()
            return self.query(f"select * from liftmart_{name}").select(schema.names).cast(schema)

    def query(self, spark_sql: str) -> pa.Table:
        with self._lock:
            sql = self._sql(sqlglot.parse_one(spark_sql, read="spark"))
            return self._database.sql(str(sql)).to_arrow_table()
