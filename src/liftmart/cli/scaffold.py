"""`liftmart init`: a dbt project with liftmart as a local package, so that it needs no network."""

import json
import shutil
from pathlib import Path

from liftmart.errors import LiftmartError
from liftmart.release import package_folder
from liftmart.spec.reading import json_schema

PACKAGE_COPY = ".liftmart/package"
PACKAGE_PARTS = ("analyses", "macros", "models", "python_models", "seeds", "tests/dbt")
FILES = {
    "dbt_project.yml": """\
name: effects
version: 1.0.0
config-version: 2
profile: liftmart

clean-targets: [target, dbt_packages]

flags:
  send_anonymous_usage_stats: false
""",
    "packages.yml": f"packages:\n  - local: {PACKAGE_COPY}\n",
    ".gitignore": ".user.yml\ndbt_packages/\nlogs/\nreport.html\ntarget/\nwarehouse/\n",
    ".vscode/settings.json": json.dumps(
        {"json.schemas": [{"fileMatch": ["/specs/*.json"], "url": "./.liftmart/spec.schema.json"}]},
        indent=2,
    ),
}


def scaffold(project: Path) -> None:
    """In a project made earlier, only liftmart's own files are replaced: that is the upgrade."""
    copy, source = project / PACKAGE_COPY, package_folder()
    if (project / "dbt_project.yml").exists() and not copy.parent.exists():
        raise LiftmartError(
            f"{project} is already a dbt project, and liftmart init did not make it."
        )
    if project.is_file():
        raise LiftmartError(f"{project} is a file.")
    for folder in ("specs", "models", "seeds", ".vscode", "dbt_packages", ".liftmart"):
        (project / folder).mkdir(parents=True, exist_ok=True)
    profile = (source / "profiles" / "embedded" / "profiles.yml").read_text()
    for name, content in (FILES | {"profiles.yml": profile}).items():
        if not (project / name).exists():
            (project / name).write_text(content)
    shutil.rmtree(copy, ignore_errors=True)
    for part in PACKAGE_PARTS:
        shutil.copytree(source / part, copy / part, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(source / "dbt_project.yml", copy)
    (copy.parent / "spec.schema.json").write_text(json.dumps(json_schema(), indent=2))
    installed = project / "dbt_packages" / "liftmart"
    if installed.is_symlink():  # as `dbt deps` leaves it
        installed.unlink()
    shutil.rmtree(installed, ignore_errors=True)
    shutil.copytree(copy, installed)
