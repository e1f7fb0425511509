"""The dbt project that a command runs in, and its profile."""

import json
import os
from argparse import Namespace
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from liftmart.errors import LiftmartError
from liftmart.release import code_version, digest
from liftmart.session.folder import schema_record, warehouse_folder, write_secret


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
    publish: list[dict[str, Any]]


def profiles_folder(project: Path) -> str:
    own = project if (project / "profiles.yml").exists() else Path.home() / ".dbt"
    return os.environ.get("DBT_PROFILES_DIR", str(own))


def dbt_options(project: Path, target: str | None) -> list[str]:
    place = ["--project-dir", str(project), "--profiles-dir", profiles_folder(project)]
    return place + (["--target", target] if target else [])


def read_profile(project: Path, target: str | None) -> Profile:
    """Importing dbt takes longer than a query, so its reading of plain files is remembered."""
    files = [Path(profiles_folder(project), "profiles.yml"), project / "dbt_project.yml"]
    texts = [file.read_bytes() for file in files if file.exists()]
    key, memo = digest(texts, target, code_version()), warehouse_folder(project) / "profile.json"
    known = json.loads(memo.read_text()) if memo.exists() else {}
    if key not in known:
        known = {key: _read_with_dbt(project, target)}
        memo.unlink(missing_ok=True)
        # Whatever the user keeps out of the project, such as a password, stays out of it.
        if files[0].parent.resolve() == project and not any(b"env_var" in text for text in texts):
            write_secret(memo, json.dumps(known))
    settings, schema, publish = known[key]
    record = schema_record(project, schema)
    return Profile(settings, schema, record.read_text() if record.exists() else schema, publish)


def _read_with_dbt(project: Path, target: str | None) -> tuple[dict[str, str], str, Any]:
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
    return credentials.server_side_parameters, credentials.schema, credentials.publish
