"""A finding is one row of one mart, before it is given columns."""

import json
import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

Row = dict[str, Any]


class Finding(NamedTuple):
    kind: str
    action: str | None
    outcome: str | None
    values: Row

    def as_json(self) -> str:
        """NaN and infinity become null: neither belongs in a mart."""
        plain = {k: v.item() if isinstance(v, np.generic) else v for k, v in self.values.items()}
        return json.dumps(
            {
                k: None if isinstance(v, float) and not math.isfinite(v) else v
                for k, v in plain.items()
            }
        )


def findings_of(tables: Mapping[tuple[str, str], Mapping[str, list[Row]]]) -> list[Finding]:
    """From rows by action and outcome, and then by kind."""
    return [
        Finding(kind, action, outcome, row)
        for (action, outcome), by_kind in tables.items()
        for kind, rows in by_kind.items()
        for row in rows
    ]
