"""Opens the warehouse that a project's profile names."""

import sys
from functools import partial
from pathlib import Path

from liftmart.catalog.schema import Catalog
from liftmart.cli.profile import read_profile
from liftmart.session.locks import is_sole_writer
from liftmart.session.opening import open_session
from liftmart.text import quoted


def open_catalog(
    project: Path, target: str | None, writes: bool = True, marts: bool = False
) -> Catalog:
    profile = read_profile(project, target)
    schema = profile.marts_schema if marts else profile.schema
    spark = open_session(project, profile.settings, partial(print, file=sys.stderr), writes)
    if not spark.catalog.databaseExists(quoted(schema)):
        spark.sql(f"create schema {quoted(schema)}")
    spark.sql(f"use {quoted(schema)}")
    catalog = Catalog(spark, schema)
    if writes:
        from liftmart.catalog.ownership import take_for_writing  # a query is spared its imports

        take_for_writing(catalog, project)
    elif is_sole_writer():  # otherwise a swap that looks killed may just be under way
        catalog.recover()
    return catalog
