"""The layout of a table spec's study."""

from collections.abc import Iterable

from pyspark.sql import functions as F

from liftmart.doubts import Doubt
from liftmart.errors import SpecError, nearest
from liftmart.limits import MAX_ACTIONS
from liftmart.packing import survey
from liftmart.packing.columns import NO_ANSWER, TRUTH, Table, column
from liftmart.packing.layout import MISSING, Layout, Treatment
from liftmart.packing.segments import segment_columns
from liftmart.packing.table_roles import Roles, table_roles
from liftmart.passes.study import Comparison, Outcome, Study
from liftmart.spec.analyses import TableSpec
from liftmart.text import quoted

MAX_TREATMENT_VALUES = 100
LEFT_OUT_CAUTION = 0.01
MANY_FLAGS = 16
ALL_MISSING = Doubt(
    code="no_data", message="The outcome is missing in every row.", remedy="Check the column."
)


def table_layout(whole: Table, spec: TableSpec) -> Layout:
    roles = table_roles(whole, spec)
    whole = whole.without(roles.missing_codes)
    _check_text_outcomes(whole, [name for name in roles.outcomes if whole.is_text(name)])
    n_rows, duplicates, left_out, binary = _count(whole, roles)
    table = Table(whole.frame.where(whole.text(roles.id).isNotNull())) if roles.id else whole
    n_units = n_rows - left_out.get(roles.id or "", 0)
    if roles.cluster:
        survey.check_cluster_sizes(table, roles.cluster, n_units)
    features = survey.survey_features(table, roles.features, n_units)
    survey.check_feature_count(len(features.names))
    segments = segment_columns(table, roles.segments, n_units, were_asked_for=True)

    if spec.control_value is not None:
        binary = []
    counts = survey.value_counts(
        table, [n for n in roles.treatments if n not in binary], MAX_TREATMENT_VALUES
    )
    treatments = [
        Treatment(column=name, codes=None if name in binary else _codes(name, counts[name], spec))
        for name in roles.treatments
    ]
    _check_no_flag_is_inverted(treatments, spec)
    actions = [
        (name, (j, code))
        for j, t in enumerate(treatments)
        for name, code in _actions(t, len(treatments))
    ]
    if len(actions) > MAX_ACTIONS:
        raise SpecError(
            f"treatment_column: {len(actions):,} actions are past the limit of {MAX_ACTIONS:,}."
        )

    # An outcome with missing values is estimated on the rows that have it, so it stands alone.
    complete = [k for k, name in enumerate(roles.outcomes) if name not in left_out]
    groups = [complete] if complete else []
    groups += [[k] for k, name in enumerate(roles.outcomes) if name in left_out]
    comparisons, arms = [], []
    for action, arm in actions:
        for outcomes in groups:
            used = (roles.id or "", roles.treatments[arm[0]], roles.outcomes[outcomes[0]])
            missing = [
                Doubt(
                    code="missing_rows",
                    message=f"{left_out[name]:,} rows were left out because {name!r} is missing.",
                    remedy="If a blank means none, fill it in with 0. The estimate is for the"
                    " rest.",
                    feature=name,
                )
                for name in used
                if left_out.get(name, 0) > LEFT_OUT_CAUTION * n_rows
            ]
            comparisons.append(Comparison(action=action, outcomes=outcomes, doubts=missing))
            arms.append(arm)
    study = Study(
        keys=spec.model_keys().model_copy(update={"cluster_column": roles.cluster}),
        n_rows=n_units,
        features=features.names,
        outcomes=[
            Outcome(
                name=name,
                unavailable=ALL_MISSING if left_out.get(name) == n_rows else None,
                may_hold_codes=name not in roles.missing_codes,
            )
            for name in roles.outcomes
        ],
        comparisons=comparisons,
        segments=[segment for _, segment in segments],
        n_numbers=len(features.numbers),
        codes=features.codes(spec.is_auto),
        unsettled=[column for column in features.columns if column.name not in roles.settled],
    )
    return Layout(
        study=study,
        id_column=roles.id,
        numbers=features.numbers,
        texts=features.texts,
        unused=features.unused,
        missing_codes=roles.missing_codes,
        segments=[source for source, _ in segments],
        treatments=treatments,
        arms=arms,
        duplicate_ids=duplicates,
        missing_values={
            name: left_out.get(name, 0)
            for name in (roles.id, *roles.treatments, *roles.outcomes)
            if name
        },
    )


def _check_text_outcomes(table: Table, names: list[str]) -> None:
    for name, counts in survey.value_counts(table, names, MAX_TREATMENT_VALUES).items():
        values = [v for v, _ in counts.commonest if v != MISSING and v.lower() not in NO_ANSWER]
        if not (_is_yes_or_no(values) and {value.lower() for value in values} <= TRUTH.keys()):
            raise SpecError(
                f"target_column: {name!r} must hold numbers, or yes and no, but it is text with"
                f" {counts.distinct:,} values. Make it a number, such as 1 and 0."
            )


def _count(table: Table, roles: Roles) -> tuple[int, int, dict[str, int], list[str]]:
    """Rows, repeated ids, rows without a value by column, and the treatments that are just 0/1."""
    flags = _clean_flags(table, [name for name in roles.treatments if table.is_whole(name)])
    treatments = [name for name in roles.treatments if name not in flags]
    numeric = [name for name in treatments if table.is_number(name)]
    present = {
        name: table.finite(name) if table.is_number(name) else table.text(name)
        for name in treatments
    } | {name: table.outcome(name) for name in roles.outcomes}
    odd = [F.count_if(~present[name].isin(0.0, 1.0)) for name in numeric]
    rows, *counts = survey.aggregate(table, [F.count("*"), *map(F.count, present.values()), *odd])
    known, others = dict(zip(present, counts, strict=False)), counts[len(present) :]
    duplicates = 0
    if roles.id:
        unit = column(roles.id) if table.is_whole(roles.id) else table.text(roles.id)
        known[roles.id], distinct = table.frame.select(
            F.count(unit), F.count_distinct(unit)
        ).collect()[0]
        duplicates = known[roles.id] - distinct
    left_out = {name: rows - count for name, count in known.items() if count < rows}
    binary = flags + [name for name, n in zip(numeric, others, strict=True) if not n]
    return rows, duplicates, left_out, binary


def _clean_flags(table: Table, names: list[str]) -> list[str]:
    """All these columns if each is 0 or 1 in every row, which is far cheaper than counting each."""
    if len(names) < MANY_FLAGS:
        return []
    faults = [f"coalesce(shiftright(bigint({quoted(name)}), 1), 1) != 0" for name in names]
    # In groups, since the JVM is slow to compile one long method.
    groups = [" or ".join(faults[i : i + MANY_FLAGS]) for i in range(0, len(faults), MANY_FLAGS)]
    found = table.frame.selectExpr(*(f"bool_or({group})" for group in groups)).collect()[0]
    return [] if any(found) else names


def _plain(value: object) -> str:
    """So that 1, 1.0 and "1" are one value, and so are Yes and yes."""
    text = str(value).strip().lower()
    whole, point, decimals = text.partition(".")
    return whole if point and whole.lstrip("-").isdigit() and not decimals.strip("0") else text


def _is_yes_or_no(values: Iterable[str]) -> bool:
    """N, T and F together are the initials of three arms."""
    plain = set(map(_plain, values))
    return plain <= TRUTH.keys() and not (plain & {"y", "n"} and plain & {"t", "f"})


def _check_no_flag_is_inverted(treatments: list[Treatment], spec: TableSpec) -> None:
    """A control_value of 1 that is meant for a column of tiers would turn a flag's effect round."""
    flags = [t.column for t in treatments if _is_yes_or_no(t.codes or {})]
    if TRUTH.get(_plain(spec.control_value)) and 0 < len(flags) < len(treatments):
        raise SpecError(
            f"control_value: {spec.control_value!r} would make those with {flags[0]!r} its"
            " controls. Put that column in an analysis of its own."
        )


def _codes(name: str, counts: survey.ValueCounts, spec: TableSpec) -> dict[str, int]:
    if counts.distinct > MAX_TREATMENT_VALUES:
        raise SpecError(
            f"treatment_column: {name!r} has {counts.distinct:,} values, past the limit of"
            f" {MAX_TREATMENT_VALUES}. A treatment names who did what; it is not an amount."
        )
    values = sorted(value for value, _ in counts.commonest if value != MISSING)
    control = None if spec.control_value is None else _plain(spec.control_value)
    if _is_yes_or_no(values) and (control is None or control in TRUTH):
        return {value: TRUTH[_plain(value)] ^ TRUTH[control or "0"] for value in values}
    if control is None:
        raise SpecError(
            f"treatment_column: {name!r} has the values {values[:8]}. Say which one means no"
            " action with control_value."
        )
    others = list(dict.fromkeys(_plain(value) for value in values if _plain(value) != control))
    if len(others) > 1 and control not in map(_plain, values):
        raise SpecError(
            f"control_value: {name!r} is never {spec.control_value!r}."
            + nearest(str(spec.control_value), values)
        )
    return {value: [control, *others].index(_plain(value)) for value in values}


def _actions(treatment: Treatment, n_treatments: int) -> list[tuple[str, int]]:
    names = {code: value for value, code in reversed((treatment.codes or {}).items()) if code}
    if len(names) <= 1:
        return [(treatment.column, 1)]
    prefix = f"{treatment.column}:" if n_treatments > 1 else ""
    return [(prefix + names[code], code) for code in sorted(names)]
