"""Opens the warehouse that a project's profile names."""

import sys
from functools import partial
from pathlib import Path

from liftmart.catalog import leases
from liftmart.catalog.schema import Catalog, create_schema
from liftmart.cli.profile import read_profile
from liftmart.session.locks import is_sole_writer
from liftmart.session.opening import open_session
from liftmart.text import quoted


def open_catalog(
    project: Path, target: str | None, writes: bool = True, marts: bool = False
) -> Catalog:
    profile = read_profile(project, target)
    schema = profile.marts_schema if marts else profile.schema
    notify = partial(print, file=sys.stderr)
    spark = open_session(project, profile.settings, notify, writes)
    for name in dict.fromkeys((profile.schema, schema)):  # every command's order, so none deadlock
        create_schema(spark, name)
        if writes:
            leases.take(spark, name, notify)
    spark.sql(f"use {quoted(schema)}")
    catalog = Catalog(spark, schema)
    if writes:
        from liftmart.catalog.ownership import take_for_writing  # a query is spared its imports

        take_for_writing(catalog, project, notify)
    elif is_sole_writer():  # otherwise a swap that looks killed may just be under way
        catalog.recover()
    return catalog
