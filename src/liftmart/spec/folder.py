"""The specs of a project. One bad file never hides the others."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

from liftmart.errors import SpecError
from liftmart.spec.analyses import Spec, TableSpec
from liftmart.spec.reading import parse_spec, read_json


@dataclass(frozen=True)
class SpecFile:
    file: str
    analysis_name: str  # the file's name, if the spec is too broken to give one
    spec: Spec | None = None
    error: str | None = None

    @property
    def table(self) -> str | None:
        """The table that the spec analyses, or takes its population from."""
        if self.spec is None:
            return None
        return self.spec.table if isinstance(self.spec, TableSpec) else self.spec.population


def read_specs(folder: Path) -> list[SpecFile]:
    paths = [
        path
        for path in sorted(folder.rglob("*"))
        if path.suffix.lower() == ".json" and path.name[0] != "."
    ]
    files = [_read(path, path.relative_to(folder).as_posix()) for path in paths]
    names = Counter(file.analysis_name for file in files if file.spec)
    return [
        replace(
            file,
            spec=None,
            error=f"{file.file}: another spec has the analysis_name {file.analysis_name!r}.",
        )
        if file.spec and names[file.analysis_name] > 1
        else file
        for file in files
    ]


def _read(path: Path, file: str) -> SpecFile:
    name = path.stem
    try:
        content = read_json(path)
        if isinstance(content.get("analysis_name"), str):
            name = content["analysis_name"][:500].encode(errors="replace").decode()
        return SpecFile(file, name, parse_spec(content, file))
    except SpecError as error:
        return SpecFile(file, name, error=str(error))
