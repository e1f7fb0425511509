"""The layout of a table spec's study."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from liftmart.doubts import Doubt
from liftmart.errors import SpecError, nearest
from liftmart.limits import MAX_ACTIONS
from liftmart.passes.study import Comparison, Outcome, Study
from liftmart.spec.analyses import WEIGHT, WHICH_DESIGN, TableSpec
from liftmart.tables import survey
from liftmart.tables.layout import MISSING, Layout, Treatment
from liftmart.tables.roles import Roles, table_roles
from liftmart.tables.segments import segment_columns
from liftmart.tables.table import Table
from liftmart.tables.values import NO_ANSWER, TRUTH, ValueCounts, is_yes_or_no, plain_value

MAX_TREATMENT_VALUES = 100
AS_A_DOSE = f'For the effect of an amount, use "design": "dose". {WHICH_DESIGN}'
LEFT_OUT_CAUTION = 0.01
UNGROUPED_CAUTION = 0.05
ALL_MISSING = Doubt(
    code="no_data", message="The outcome is missing in every row.", remedy="Check the column."
)


class Action(NamedTuple):
    name: str
    arm: tuple[int, int]  # a treatment's place, and its takers' code
    helper: str | None = None  # a column to model beside the outcomes


def table_layout(table: Table, spec: TableSpec) -> Layout:
    """For a design that compares the takers of each treatment with its controls."""
    planner = Planner.of(table, spec)
    treatments = planner.treatments()
    return planner.layout(treatments, actions_of(treatments))


def actions_of(treatments: list[Treatment]) -> list[Action]:
    return [
        Action(name, (j, code))
        for j, treatment in enumerate(treatments)
        for name, code in _actions(treatment, len(treatments))
    ]


@dataclass(frozen=True)
class Planner:
    """What every design must know of a table, and the layout that follows from its actions."""

    spec: TableSpec
    roles: Roles
    table: Table  # the rows that have an id, without the codes for missing
    n_rows: int
    known: dict[str, int]  # by column, the rows that have a value
    binary: list[str]
    n_ids: int

    @classmethod
    def of(cls, whole: Table, spec: TableSpec, flags: Sequence[str] = ()) -> Planner:
        """`flags` are the keys of other columns that split the rows as a treatment does."""
        roles = table_roles(whole, spec)
        whole = whole.without(roles.missing_codes)
        _check_text_outcomes(whole, [name for name in roles.measured if whole.is_text(name)])
        splitting = [*roles.treatments, *(roles.others[key] for key in flags)]
        n_rows, known, binary = whole.tally(splitting, roles.measured)
        table, n_ids = whole, n_rows
        if roles.id:
            known[roles.id], n_ids = whole.count_ids(roles.id)
            table = whole.having(roles.id) if known[roles.id] < n_rows else whole
        return cls(spec, roles, table, n_rows, known, binary, n_ids)

    @property
    def n_used(self) -> int:
        return self.known.get(self.roles.id or "", self.n_rows)

    def treatments(self) -> list[Treatment]:
        spec, names = self.spec, self.roles.treatments
        worded = [n for n in names if spec.control_value is not None or n not in self.binary]
        counts = self.table.value_counts(worded, MAX_TREATMENT_VALUES)
        treatments = [
            Treatment(
                column=name, codes=_codes(name, counts[name], spec) if name in counts else None
            )
            for name in names
        ]
        _check_no_flag_is_inverted(treatments, spec)
        return treatments

    def _mean_weight(self) -> float:
        if not (name := self.roles.others.get(WEIGHT)):
            return 1.0
        n_rows, ((low, high, n_known),) = self.table.ranges([name])
        if n_known < n_rows or not (low >= 0 and high > 0):
            fault = f"it has {low:g}" if low < 0 else "all of them are 0"
            fault = f"{n_rows - n_known:,} rows have none" if n_known < n_rows else fault
            raise SpecError(
                f"{WEIGHT}: {name!r} must be a positive number, but {fault}. Give every row a"
                " weight, with 0 for any that you want left out."
            )
        return float(f"{self.table.mean(name):.4g}")  # so that every engine has the same

    def _comparisons(
        self, treatments: list[Treatment], actions: list[Action], doubts: list[Doubt]
    ) -> tuple[list[Outcome], list[Comparison], list[tuple[int, int]]]:
        left_out = {name: self.n_rows - n for name, n in self.known.items() if n < self.n_rows}
        outcomes, metrics = _outcomes(self.roles, {n for n in left_out if not self.known[n]})
        # An outcome with missing values is estimated on the rows that have it, so it stands alone.
        groups = [group for group in metrics if any(outcomes[k].source in left_out for k in group)]
        if complete := [k for group in metrics if group not in groups for k in group]:
            groups.insert(0, complete)
        comparisons, arms = [], []
        for action in actions:
            helpers = [len(outcomes)] * bool(action.helper)
            outcomes += (
                [
                    Outcome(
                        name=action.helper,
                        is_helper=True,
                        may_hold_codes=action.helper not in self.roles.missing_codes,
                    )
                ]
                if action.helper
                else []
            )
            for group in ([*group, *helpers] for group in groups):
                used = [self.roles.id, treatments[action.arm[0]].column]
                missing = [
                    _missing_rows(name, left_out[name])
                    for name in dict.fromkeys([*used, *(outcomes[k].source for k in group)])
                    if name and left_out.get(name, 0) > LEFT_OUT_CAUTION * self.n_rows
                ]
                comparisons.append(
                    Comparison(action=action.name, outcomes=group, doubts=missing + doubts)
                )
                arms.append(action.arm)
        return outcomes, comparisons, arms

    def layout(self, treatments: list[Treatment], actions: list[Action]) -> Layout:
        spec, roles, table, n_used = self.spec, self.roles, self.table, self.n_used
        if len(actions) > MAX_ACTIONS:
            raise SpecError(
                f"treatment_column: {len(actions):,} actions are past the limit of {MAX_ACTIONS:,}."
            )
        ungrouped = []
        if roles.cluster:
            survey.check_cluster_sizes(table, roles.cluster, n_used)
            blank = n_used - table.count_ids(roles.cluster)[0]
            ungrouped = _ungrouped(roles.cluster, blank, n_used)
        features = survey.survey_features(table, roles.features, n_used)
        survey.check_feature_count(len(features.names))
        segments = segment_columns(table, roles.segments, n_used, were_asked_for=True)
        outcomes, comparisons, arms = self._comparisons(treatments, actions, ungrouped)
        study = Study(
            design=spec.design,
            roles=roles.others,
            keys=spec.model_keys().model_copy(update={"cluster_column": roles.cluster}),
            n_rows=n_used,
            may_hold_copies=not (roles.id or roles.cluster),
            features=features.names,
            outcomes=outcomes,
            comparisons=comparisons,
            segments=[segment for _, segment in segments],
            n_numbers=len(features.numbers),
            codes=features.codes(spec.is_auto),
            unsettled=[column for column in features.columns if column.name not in roles.settled],
        )
        counted = [roles.id, *roles.treatments, *roles.measured, *self.known]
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
            mean_weight=self._mean_weight(),
            n_source_rows=self.n_rows,
            duplicate_ids=n_used - self.n_ids,
            missing_values={
                name: self.n_rows - self.known.get(name, self.n_rows) for name in counted if name
            },
        )


def _missing_rows(name: str, count: int) -> Doubt:
    return Doubt(
        code="missing_rows",
        message=f"{count:,} rows were left out because {name!r} is missing.",
        remedy="If a blank means none, fill it in with 0. The estimate is for the rest.",
        feature=name,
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
            f" {AS_A_DOSE}"
        )
    values = sorted(value for value, _ in counts.commonest if value != MISSING)
    control = None if spec.control_value is None else plain_value(spec.control_value)
    if is_yes_or_no(values) and (control is None or control in TRUTH):
        return {value: TRUTH[plain_value(value)] ^ TRUTH[control or "0"] for value in values}
    if control is None:
        raise SpecError(
            f"treatment_column: {name!r} has the values {values[:8]}. Say which one means no"
            " action with control_value." + f" {AS_A_DOSE}" * counts.mostly(survey.NUMBER_OR_DATE)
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
