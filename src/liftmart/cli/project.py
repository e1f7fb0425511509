"""Finds the dbt project that a command runs in, and opens the warehouse that its profile names."""

import os
import sys
from argparse import Namespace
from pathlib import Path

from liftmart.errors import LiftmartError
from liftmart.text import quoted
from liftmart.warehouse.catalog import Catalog


def find_project(given: Path | None) -> Path:
    start = (given or Path.cwd()).resolve()
    for folder in (start, *([] if given else start.parents)):
        if (folder / "dbt_project.yml").exists():
            return folder
    raise LiftmartError(f"{start} is not in a dbt project. Make one with: liftmart init DIR")


def open_catalog(project: Path, target: str | None) -> Catalog:
    from dbt.config.runtime import load_profile
    from dbt.flags import set_from_args
    from dbt_common.context import set_invocation_context
    from dbt_common.exceptions import DbtBaseException

    from liftmart.warehouse.session import open_session

    own = project if (project / "profiles.yml").exists() else Path.home() / ".dbt"
    try:
        set_invocation_context(os.environ)
        set_from_args(Namespace(PROFILES_DIR=os.environ.get("DBT_PROFILES_DIR", str(own))), None)
        credentials = load_profile(str(project), {}, target_override=target).credentials
    except DbtBaseException as error:
        raise LiftmartError(str(error)) from None
    if credentials.type != "sparkpy":
        raise LiftmartError(
            f"liftmart needs a profile of type sparkpy, and this one is {credentials.type}."
        )
    settings = credentials.server_side_parameters  # type: ignore[attr-defined]
    spark = open_session(project, settings, lambda message: print(message, file=sys.stderr))
    if not spark.catalog.databaseExists(quoted(credentials.schema)):
        spark.sql(f"create schema {quoted(credentials.schema)}")
    spark.sql(f"use {quoted(credentials.schema)}")
    catalog = Catalog(spark, credentials.schema)
    catalog.recover()
    return catalog
