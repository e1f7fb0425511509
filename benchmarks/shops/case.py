"""What the benchmark needs of a shop: its files, its spec and its true effects."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

# listed: a fault that liftmart was changed for. unlisted: a habit that no remedy was aimed at.
Group = Literal["clean", "listed", "unlisted"]


@dataclass(frozen=True)
class Case:
    files: list[tuple[str, pd.DataFrame]]  # a table's second file is appended
    spec: dict[str, Any]
    truth: dict[str, float]  # by action


Maker = Callable[[np.random.Generator], Case]
SHOPS: dict[str, tuple[Group, Maker]] = {}


def shop(group: Group) -> Callable[[Maker], Maker]:
    def register(make: Maker) -> Maker:
        SHOPS[make.__name__] = group, make
        return make

    return register
