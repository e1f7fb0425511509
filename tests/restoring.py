"""Puts a project and its schema back as they were, so that tests can share one costly build."""

import re
import shutil
from contextlib import contextmanager

from liftmart import storage
from liftmart.catalog.run_table import stored_tables
from liftmart.catalog.schema import declared
from liftmart.text import literal


def _relations(catalog):
    """Each view's text, and each table's location."""
    rows = catalog.spark.sql(f"show table extended in {catalog.schema} like '*'").collect()
    what = re.compile(r"^View Text: (.*?)^View Original Text|^Location: (.*?)$", re.M | re.S)
    return {row[1]: what.search(row[3]).groups() for row in rows if not row[2]}


def _partitions(catalog):
    return {table: table.folders() for table in stored_tables(catalog)}


@contextmanager
def restored(project, copies):
    catalog, spark = project.catalog, project.catalog.spark
    catalogs = [type(catalog)(spark, row[0]) for row in spark.sql("show schemas").collect()]
    catalogs = [
        one for one in catalogs if one.schema in (catalog.schema, f"{catalog.schema}_effects")
    ]
    folders = [project.folder, *(storage.local_path(one.folder) for one in catalogs)]
    saved = [shutil.copytree(f, copies / str(i), symlinks=True) for i, f in enumerate(folders)]
    before = [(one, _relations(one), _partitions(one)) for one in catalogs]
    columns = {
        (one, name): declared(one.read(name).schema.fields)
        for one, relations, _ in before
        for name, (_, location) in relations.items()
        if location and not location.endswith(".runs")
    }
    yield project
    after = [(_relations(one), _partitions(one)) for one in catalogs]
    for folder, copy in zip(folders, saved, strict=True):
        shutil.rmtree(folder)
        shutil.move(copy, folder)
    for (one, relations, partitions), (now, stored) in zip(before, after, strict=True):
        for name in now.keys() - relations.keys():
            spark.sql(f"drop {'view' if now[name][0] else 'table'} {one.qualified(name)}")
        changed = [name for name in relations if relations[name] != now.get(name)]
        for name in sorted(changed, key=lambda name: bool(relations[name][0])):
            (text, location), place = relations[name], one.qualified(name)
            if text:
                spark.sql(f"create or replace view {place} as {text}")
            else:
                spark.sql(f"drop table if exists {place}")
                spark.sql(
                    f"create table {place} ({columns[one, name]}) using parquet"
                    f" location {literal(location)}"
                )
        for table, values in partitions.items():
            for value in stored[table] - values:
                table._alter(f"drop if exists {table._partition(value)}")
            for value in values - stored[table]:
                table._alter(f"add {table._partition(value)}")
