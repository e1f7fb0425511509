"""Copies the marts to PostgreSQL, all in one transaction.

Rows are deleted and tables kept, so readers never wait, and users' views, indexes and grants stay.
"""

from contextlib import suppress

import psycopg
import pyarrow as pa
from psycopg.conninfo import conninfo_to_dict
from psycopg.sql import SQL, Identifier, Literal
from pyarrow import compute, csv
from pyspark.sql import DataFrame

from liftmart.catalog import leases
from liftmart.catalog.schema import Catalog
from liftmart.engines.spark.streaming import batches
from liftmart.errors import LiftmartError
from liftmart.outlets.settings import Outlet, Stamp

CONNECT_SECONDS = 20
TYPES = {"string": "text", "double": "double precision", "timestamp": "timestamptz"}
TABLES = """
    select relname, coalesce(obj_description(class.oid, 'pg_class'), ''),
        array(select attname::text from pg_attribute where attrelid = class.oid)
    from pg_class as class inner join pg_namespace as schema on relnamespace = schema.oid
    where nspname = %s
"""


def _connect(outlet: Outlet) -> psycopg.Connection:
    url = outlet.url.get_secret_value() if outlet.url else ""
    # The library's errors quote the url, or the pieces of a password that it took for a host.
    with suppress(psycopg.ProgrammingError):
        parts = conninfo_to_dict(url)
        if "@" not in f"{parts.get('host')}{parts.get('port')}{parts.get('dbname')}":
            return psycopg.connect(url, connect_timeout=CONNECT_SECONDS, client_encoding="utf8")
    raise LiftmartError(
        "Its url must have the form postgresql://user:password@host:5432/database. In the"
        " password, write @ as %40, / as %2F and % as %25."
    )


def _as_csv(batch: pa.RecordBatch) -> pa.Buffer:
    """PostgreSQL's text can't hold the character 0."""
    columns = [
        compute.replace_substring(values, "\0", "\ufffd") if values.type == pa.string() else values
        for values in batch.columns
    ]
    text = pa.BufferOutputStream()
    csv.write_csv(
        pa.table(columns, batch.schema.names), text, csv.WriteOptions(include_header=False)
    )
    return text.getvalue()


def _replace(cursor: psycopg.Cursor, table: Identifier, rows: DataFrame, known: list[str]) -> None:
    if not known:
        cursor.execute(SQL("create table {} ()").format(table))
    for name, kind in rows.dtypes:
        if name not in known:
            column = Identifier(name), SQL(TYPES.get(kind, kind))
            cursor.execute(SQL("alter table {} add column {} {}").format(table, *column))
    cursor.execute(SQL("delete from {}").format(table))
    names = SQL(", ").join(map(Identifier, rows.columns))
    with cursor.copy(SQL("copy {} ({}) from stdin (format csv)").format(table, names)) as copy:
        for batch in batches(rows):
            copy.write(memoryview(_as_csv(batch)))


def publish(catalog: Catalog, outlet: Outlet, stamp: Stamp) -> int:
    """Returns how many tables were out of date."""
    schema = outlet.schema_name
    with _connect(outlet) as connection, connection.cursor() as cursor:
        cursor.execute("select pg_advisory_xact_lock(hashtext(%s))", [f"liftmart {schema}"])
        # Even with IF NOT EXISTS, creating it needs a right that a loader's role may lack.
        if not cursor.execute("select from pg_namespace where nspname = %s", [schema]).rowcount:
            cursor.execute(SQL("create schema {}").format(Identifier(schema)))
        found = {name: rest for name, *rest in cursor.execute(TABLES, [schema])}
        due = [m for m in outlet.marts if m not in found or outlet.is_due(m, found[m][0], stamp)]
        for mart in due:
            table = Identifier(schema, mart)
            _replace(cursor, table, catalog.read(mart), found[mart][1] if mart in found else [])
            cursor.execute(SQL("comment on table {} is {}").format(table, Literal(stamp.label)))
        leases.confirm()
    return len(due)
