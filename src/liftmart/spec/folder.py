"""The specs of a project. One bad file never hides the others."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

from liftmart.errors import SpecError
from liftmart.spec.analyses import TableSpec
from liftmart.spec.attributes import AttributeSpec
from liftmart.spec.reading import Spec, parse_spec, read_json


@dataclass(frozen=True)
class SpecFile:
    file: str
    analysis_name: str  # the file's name, if the spec is too broken to give one
    spec: Spec | None = None
    error: str | None = None
    is_attribute: bool = False

    @property
    def tables(self) -> list[str]:
        """Those that the spec reads by name."""
        if isinstance(self.spec, AttributeSpec):
            return [labels.table for labels in self.spec.label_tables]
        if isinstance(self.spec, TableSpec):
            others = self.spec.targeting and self.spec.targeting.table
            return [self.spec.table, *([others] if others else [])]
        named = [self.spec.population, *(m.table for m in self.spec.measures)] if self.spec else []
        return [name for name in named if name]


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
            error=f"{file.file}: another spec has the name {file.analysis_name!r}.",
        )
        if file.spec and names[file.analysis_name] > 1
        else file
        for file in files
    ]


def _read(path: Path, file: str) -> SpecFile:
    name, is_attribute = path.stem, False
    try:
        content = read_json(path)
        is_attribute = "attribute_name" in content
        if isinstance(given := content.get("analysis_name", content.get("attribute_name")), str):
            name = given[:500].encode(errors="replace").decode()
        return SpecFile(file, name, parse_spec(content, file), is_attribute=is_attribute)
    except SpecError as error:
        return SpecFile(file, name, error=str(error), is_attribute=is_attribute)
