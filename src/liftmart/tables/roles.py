"""Which column of a table plays which part in a table spec. Needs only the table's schema."""

import re
from dataclasses import dataclass
from functools import partial

from liftmart.errors import SpecError
from liftmart.spec.analyses import TableSpec
from liftmart.spec.targeting import COST
from liftmart.tables.survey import check_feature_count
from liftmart.tables.table import Table
from liftmart.text import in_words, loosely

NUMBER_KEYS = ("weight_column", "probability_column")


@dataclass(frozen=True)
class Roles:
    id: str | None
    cluster: str | None
    outcomes: list[str]
    ratios: list[tuple[str, str, str]]  # a name, a numerator and a denominator
    others: dict[str, str]  # the columns that the design asks for, by their keys in the spec
    treatments: list[str]
    features: list[str]
    segments: list[str]
    settled: list[str]  # the features that the spec names, and so says precede the action
    missing_codes: dict[str, list[float | str]]

    @property
    def measured(self) -> list[str]:
        """Every column that is an outcome, or a part of one."""
        return list(dict.fromkeys([*self.outcomes, *(n for _, *pair in self.ratios for n in pair)]))


def table_roles(table: Table, spec: TableSpec) -> Roles:
    if len({name.lower() for name in table.types}) < len(table.names):
        raise SpecError("table: two columns have the same name.")
    unit = table.resolve(spec.id_column, "id_column") if spec.id_column else None
    cluster = table.resolve(spec.cluster_column, "cluster_column") if spec.cluster_column else None
    target = partial(table.resolve, key="target_column")
    outcomes = [target(name) for name in spec.target_column if isinstance(name, str)]
    ratios = [(r.label, target(r.ratio[0]), target(r.ratio[1])) for r in spec.ratios]
    parts = sorted({name for _, *pair in ratios for name in pair} - set(outcomes))
    others = {
        key: table.resolve(name, key.partition(":")[0]) for key, name in spec.role_columns.items()
    }
    costs = {key: name for key, name in others.items() if key.startswith(COST)}
    treatments = [table.resolve(name, "treatment_column") for name in spec.treatment_column]
    segments = [table.resolve(name, "segments") for name in spec.segments or []]
    taken = [
        *outcomes,
        *parts,
        *(n for key, n in others.items() if key not in costs),
        *treatments,
        *([unit] if unit else []),
    ]
    for name in taken:
        if taken.count(name) > 1 or name in segments:
            raise SpecError(
                f"{name!r} can be only one of the id, a target, a treatment and a segment."
            )
    for key, name in others.items():
        if key in (*NUMBER_KEYS, *costs) and (not table.is_number(name) or table.is_time(name)):
            raise SpecError(
                f"{key.partition(':')[0]}: {name!r} must hold numbers, but its type is"
                f" {table.type_name(name)}."
            )
    for name in [*outcomes, *parts]:
        if not (table.is_number(name) or table.is_text(name)) or table.is_time(name):
            kind = table.type_name(name)
            raise SpecError(
                f"target_column: {name!r} must hold numbers, but its type is {kind}. Make it a"
                " number, such as of days."
            )

    if spec.features is None:
        features = [name for name in table.types if name not in (cluster, *costs.values())]
    else:
        features = matching(table, spec.features, "features")
        for name in spec.features:
            if "*" not in name and table.resolve(name, "features") in taken:
                raise SpecError(f"features: {name!r} is the id, a target or a treatment.")
    excluded = {*taken, *matching(table, spec.exclude_features, "exclude_features")}
    # A segment that is not adjusted for could confound the effects within it.
    features = sorted({name for name in features if name not in excluded} | set(segments))
    check_feature_count(len(features))
    for name in features:
        if not (table.is_number(name) or table.is_text(name)):
            raise SpecError(
                f"features: {name!r} is of type {table.type_name(name)}, which can't be"
                " a feature or a segment. Make it a number or text, or leave it out with"
                " exclude_features."
            )
    settled = matching(table, [name for name in spec.features or [] if name != "*"], "features")
    codes = {table.resolve(n, "missing_values"): found for n, found in spec.missing_values.items()}
    return Roles(
        unit, cluster, outcomes, ratios, others, treatments, features, segments, settled, codes
    )


def _fits(name: str, pattern: str) -> bool:
    return any(
        re.fullmatch(".*".join(map(re.escape, re.split(r"\*+", spell(pattern)))), spell(name))
        for spell in (str.lower, in_words)
    )


def matching(table: Table, patterns: list[str], key: str) -> list[str]:
    names = []
    for pattern in patterns:
        is_wild = "*" in pattern and pattern not in table.types
        matches = [name for name in table.types if _fits(name, pattern)] if is_wild else []
        names += matches or [table.resolve(pattern, key)]
    return names


def is_named(name: str, patterns: list[str]) -> bool:
    return any(loosely(name) == loosely(pattern) or _fits(name, pattern) for pattern in patterns)
