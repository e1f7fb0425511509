"""What one `liftmart load` command asks for."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from liftmart.loading.hints import Hints
from liftmart.loading.raw_tables import COLUMN_KINDS, REQUIRED_COLUMNS
from liftmart.text import loosely

STANDARD_NAMES = {loosely(name): name for name in COLUMN_KINDS}


@dataclass(frozen=True)
class Request:
    table: str
    path: Path
    renames: dict[str, str] = field(default_factory=dict)
    derived: dict[str, str] = field(default_factory=dict)  # a name and a SQL expression
    lookups: list[tuple[Path, str]] = field(default_factory=list)  # a file and its key
    hints: Hints = field(default_factory=Hints)
    where: str | None = None
    overlap: str | None = None  # which to keep of a row that is in two exports: old, new or both

    def new_name(self, name: str) -> str:
        name = next(
            (new for old, new in self.renames.items() if loosely(old) == loosely(name)), name
        )
        return STANDARD_NAMES.get(loosely(name), name) if self.table in REQUIRED_COLUMNS else name

    def standard_kind(self, new_name: str) -> str | None:
        is_standard = self.table in REQUIRED_COLUMNS or new_name == "customer_id"
        return COLUMN_KINDS.get(new_name) if is_standard else None

    def filters_on(self, column: str) -> bool:
        """Whether --where names this column of the table, by its old name or its new one."""
        names = [column, *(old for old in self.renames if self.new_name(old) == column)]
        words = re.findall(r"""'(?:[^']|'')*'|"([^"]*)"|(\w+)""", self.where or "")
        return bool({loosely("".join(word)) for word in words} & set(map(loosely, names)))
