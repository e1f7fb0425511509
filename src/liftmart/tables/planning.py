"""The layout of a table spec's study."""

from typing import Any

from liftmart.doubts import Doubt
from liftmart.errors import SpecError, nearest
from liftmart.limits import MAX_ACTIONS
from liftmart.passes.study import Comparison, Outcome, Study
from liftmart.spec.analyses import TableSpec
from liftmart.tables import survey
from liftmart.tables.layout import MISSING, Layout, Treatment
from liftmart.tables.roles import Roles, table_roles
from liftmart.tables.segments import segment_columns
from liftmart.tables.table import Table
from liftmart.tables.values import NO_ANSWER, TRUTH, ValueCounts, is_yes_or_no, plain_value

MAX_TREATMENT_VALUES = 100
LEFT_OUT_CAUTION = 0.01
UNGROUPED_CAUTION = 0.05
ALL_MISSING = Doubt(
    code="no_data", message="The outcome is missing in every row.", remedy="Check the column."
)


def table_layout(whole: Table, spec: TableSpec) -> Layout:
    roles = table_roles(whole, spec)
    whole = whole.without(roles.missing_codes)
    _check_text_outcomes(whole, [name for name in roles.measured if whole.is_text(name)])
    n_rows, known, binary = whole.tally(roles.treatments, roles.measured)
    table, duplicates = whole, 0
    if roles.id:
        known[roles.id], distinct = whole.count_ids(roles.id)
        duplicates = known[roles.id] - distinct
        table = whole.having(roles.id) if known[roles.id] < n_rows else whole
    left_out = {name: n_rows - count for name, count in known.items() if count < n_rows}
    n_units = n_rows - left_out.get(roles.id or "", 0)
    ungrouped = []
    if roles.cluster:
        survey.check_cluster_sizes(table, roles.cluster, n_units)
        ungrouped = _ungrouped(roles.cluster, n_units - table.count_ids(roles.cluster)[0], n_units)
    features = survey.survey_features(table, roles.features, n_units)
    survey.check_feature_count(len(features.names))
    segments = segment_columns(table, roles.segments, n_units, were_asked_for=True)

    if spec.control_value is not None:
        binary = []
    counts = table.value_counts(
        [n for n in roles.treatments if n not in binary], MAX_TREATMENT_VALUES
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

    outcomes, metrics = _outcomes(roles, {name for name in left_out if not known[name]})
    # An outcome with missing values is estimated on the rows that have it, so it stands alone.
    groups = [group for group in metrics if any(outcomes[k].source in left_out for k in group)]
    if complete := [k for group in metrics if group not in groups for k in group]:
        groups.insert(0, complete)
    comparisons, arms = [], []
    for action, arm in actions:
        for group in groups:
            used = (roles.id or "", roles.treatments[arm[0]], *(outcomes[k].source for k in group))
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
            comparisons.append(
                Comparison(action=action, outcomes=group, doubts=missing + ungrouped)
            )
            arms.append(arm)
    study = Study(
        design=spec.design,
        roles=roles.others,
        keys=spec.model_keys().model_copy(update={"cluster_column": roles.cluster}),
        n_rows=n_units,
        may_hold_copies=not (roles.id or roles.cluster),
        features=features.names,
        outcomes=outcomes,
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
            for name in (roles.id, *roles.treatments, *roles.measured)
            if name
        },
    )


def _ungrouped(name: str, blank: int, n_rows: int) -> list[Doubt]:
    doubt = Doubt(
        code="grouped_action",
        message=f"{blank:,} rows have no {name!r}, so each counts as a cluster of its own. If they"
        " belong together, the interval is too narrow.",
        remedy="Fill the column in. Give a customer who is in no group their own id there.",
        feature=name,
    )
    return [doubt] if blank > UNGROUPED_CAUTION * n_rows else []


def _outcomes(roles: Roles, empty: set[str]) -> tuple[list[Outcome], list[list[int]]]:
    """The outcomes, and the positions among them of each target: one, or two for a ratio."""
    outcomes: list[Outcome] = []
    metrics = []
    for name, *columns in [*((name, name) for name in roles.outcomes), *roles.ratios]:
        if any(name == outcome.name for outcome in outcomes):
            raise SpecError(f"target_column: two targets have the name {name!r}.")
        parts: Any = [None] if len(columns) == 1 else ["numerator", "denominator"]
        metrics.append([len(outcomes) + i for i in range(len(columns))])
        outcomes += [
            Outcome(
                name=name,
                column=part and column,
                ratio_part=part,
                unavailable=ALL_MISSING if empty & set(columns) else None,
                may_hold_codes=column not in roles.missing_codes,
            )
            for column, part in zip(columns, parts, strict=True)
        ]
    return outcomes, metrics


def _check_text_outcomes(table: Table, names: list[str]) -> None:
    for name, counts in table.value_counts(names, MAX_TREATMENT_VALUES).items():
        values = [v for v, _ in counts.commonest if v != MISSING and v.lower() not in NO_ANSWER]
        if not (is_yes_or_no(values) and {value.lower() for value in values} <= TRUTH.keys()):
            raise SpecError(
                f"target_column: {name!r} must hold numbers, or yes and no, but it is text with"
                f" {counts.distinct:,} values. Make it a number, such as 1 and 0."
            )


def _check_no_flag_is_inverted(treatments: list[Treatment], spec: TableSpec) -> None:
    """A control_value of 1 that is meant for a column of tiers would turn a flag's effect round."""
    flags = [t.column for t in treatments if is_yes_or_no(t.codes or {})]
    if TRUTH.get(plain_value(spec.control_value)) and 0 < len(flags) < len(treatments):
        raise SpecError(
            f"control_value: {spec.control_value!r} would make those with {flags[0]!r} its"
            " controls. Put that column in an analysis of its own."
        )


def _codes(name: str, counts: ValueCounts, spec: TableSpec) -> dict[str, int]:
    if counts.distinct > MAX_TREATMENT_VALUES:
        raise SpecError(
            f"treatment_column: {name!r} has {counts.distinct:,} values, past the limit of"
            f" {MAX_TREATMENT_VALUES}. A treatment names who did what; it is not an amount."
        )
    values = sorted(value for value, _ in counts.commonest if value != MISSING)
    control = None if spec.control_value is None else plain_value(spec.control_value)
    if is_yes_or_no(values) and (control is None or control in TRUTH):
        return {value: TRUTH[plain_value(value)] ^ TRUTH[control or "0"] for value in values}
    if control is None:
        raise SpecError(
            f"treatment_column: {name!r} has the values {values[:8]}. Say which one means no"
            " action with control_value."
        )
    others = list(
        dict.fromkeys(plain_value(value) for value in values if plain_value(value) != control)
    )
    if len(others) > 1 and control not in map(plain_value, values):
        raise SpecError(
            f"control_value: {name!r} is never {spec.control_value!r}."
            + nearest(str(spec.control_value), values)
        )
    return {value: [control, *others].index(plain_value(value)) for value in values}


def _actions(treatment: Treatment, n_treatments: int) -> list[tuple[str, int]]:
    names = {code: value for value, code in reversed((treatment.codes or {}).items()) if code}
    if len(names) <= 1:
        return [(treatment.column, 1)]
    prefix = f"{treatment.column}:" if n_treatments > 1 else ""
    return [(prefix + names[code], code) for code in sorted(names)]
