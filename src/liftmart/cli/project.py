"""Finds the dbt project that a command runs in, and opens the warehouse that its profile names."""

import os
import sys
from argparse import Namespace
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from liftmart.errors import LiftmartError
from liftmart.text import quoted
from liftmart.warehouse.catalog import Catalog
from liftmart.warehouse.ownership import take_for_writing
from liftmart.warehouse.session import is_sole_writer, open_session, schema_record


def find_project(given: Path | None) -> Path:
    start = (given or Path.cwd()).resolve()
    for folder in (start, *([] if given else start.parents)):
        if (folder / "dbt_project.yml").exists():
            return folder
    raise LiftmartError(f"{start} is not in a dbt project. Make one with: liftmart init DIR")


@dataclass(frozen=True)
class Profile:
    settings: dict[str, str]
    schema: str  # where tables are loaded
    marts_schema: str


def profiles_folder(project: Path) -> str:
    own = project if (project / "profiles.yml").exists() else Path.home() / ".dbt"
    return os.environ.get("DBT_PROFILES_DIR", str(own))


def read_profile(project: Path, target: str | None) -> Profile:
    from dbt.config.runtime import load_profile
    from dbt.flags import set_from_args
    from dbt_common.context import set_invocation_context
    from dbt_common.exceptions import DbtBaseException

    try:
        set_invocation_context(os.environ)
        set_from_args(Namespace(PROFILES_DIR=profiles_folder(project)), None)
        profile = load_profile(str(project), {}, target_override=target)
    except DbtBaseException as error:
        raise LiftmartError(str(error)) from None
    credentials: Any = profile.credentials
    if credentials.type != "sparkpy":
        raise LiftmartError(
            f"liftmart needs a profile of type sparkpy, and this one is {credentials.type}."
        )
    record = schema_record(project, credentials.schema)
    marts_schema = record.read_text() if record.exists() else credentials.schema
    return Profile(credentials.server_side_parameters, credentials.schema, marts_schema)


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
        take_for_writing(catalog, project)
    elif is_sole_writer():  # otherwise a swap that looks killed may just be under way
        catalog.recover()
    return catalog
