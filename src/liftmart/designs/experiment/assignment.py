"""What the table shows of how the arms were assigned, beyond the columns that the spec names."""

from collections.abc import Iterator
from itertools import permutations

import numpy as np
from scipy.special import chdtrc

from liftmart.arrays import Array
from liftmart.designs.experiment.randomisation import FALSE_ALARMS, TESTED_VALUES, whole_groups
from liftmart.doubts import Doubt
from liftmart.learning.codes import act_together
from liftmart.passes.study import Comparison
from liftmart.spec.experiment import ExperimentSpec
from liftmart.tables.layout import MISSING, Layout, Treatment
from liftmart.tables.roles import is_named
from liftmart.tables.table import Table
from liftmart.tables.values import TRUTH, plain_value
from liftmart.text import GROUP, ID_NAME, PERIOD, in_words

CLEAR_OVERLAP = 10  # rows that chance would have put in both of two columns
MIN_EXPECTED = 5
DATE_LENGTH = 10


def _is_treated(treatment: Treatment, values: list[str]) -> Array:
    if treatment.codes is None:
        return np.array([TRUTH.get(plain_value(value), 0) for value in values])
    return np.array([treatment.codes.get(value, 0) > 0 for value in values], int)


def with_rivals(table: Table, layout: Layout) -> Layout:
    """Columns that are never 1 together are the arms of one test, and share its control."""
    treatments = layout.treatments
    if len(treatments) < 2:
        return layout
    found = table.combinations({one.column: None for one in treatments}, TESTED_VALUES)
    if len(found) == TESTED_VALUES:  # too many for arms
        return layout
    *columns, counts = map(list, zip(*found, strict=True))
    took = np.array(list(map(_is_treated, treatments, columns, strict=True)))
    both = took * counts @ took.T
    by_chance = np.outer(both.diagonal(), both.diagonal()) / sum(counts)
    rivals: list[list[int]] = [[] for _ in treatments]
    for i, j in permutations(range(len(treatments)), 2):
        if not both[i, j] and by_chance[i, j] > CLEAR_OVERLAP:
            rivals[i].append(j)
    changed = [t.model_copy(update={"rivals": r}) for t, r in zip(treatments, rivals, strict=True)]
    return layout.model_copy(update={"treatments": changed})


def _by_value(table: Table, name: str, treatment: Treatment) -> tuple[Array, Array]:
    """The rows that have each value of a column, and the treated among them."""
    length = DATE_LENGTH if table.is_time(name) or PERIOD.fullmatch(in_words(name)) else None
    found = table.combinations({name: length, treatment.column: None}, TESTED_VALUES)
    cut_short = found[-1][0] if len(found) == TESTED_VALUES else MISSING
    known = [row for row in found if row[0] != cut_short and MISSING not in row]
    if not known:
        return np.ones(1), np.zeros(1)
    values, arms, counts = map(list, zip(*known, strict=True))
    place = np.unique(values, return_inverse=True)[1]
    return np.bincount(place, counts), np.bincount(place, _is_treated(treatment, arms) * counts)


def _shares_differ(size: Array, treated: Array) -> bool:
    share = treated.sum() / size.sum()
    tested = size * min(share, 1 - share) >= MIN_EXPECTED
    if tested.sum() < 2:
        return False
    statistic = ((treated - size * share) ** 2 / (size * share * (1 - share)))[tested].sum()
    return bool(chdtrc(tested.sum() - tested.all(), statistic) < FALSE_ALARMS)


def _doubts(
    table: Table, names: list[str], treatment: Treatment, spec: ExperimentSpec
) -> Iterator[Doubt]:
    for name in names:
        is_period = table.is_time(name) or PERIOD.fullmatch(in_words(name))
        if not (is_period or ID_NAME.fullmatch(name) or GROUP.fullmatch(in_words(name))):
            continue
        size, treated = _by_value(table, name, treatment)
        if not is_period and act_together(size, treated):
            yield whole_groups(name)
        elif is_period and not spec.probability_column and _shares_differ(size, treated):
            yield Doubt(
                code="sample_ratio",
                message=f"The arms' shares change with {name!r}, as when a test is ramped up. Any"
                " trend over that time is then counted as an effect.",
                remedy="Give each row's chance in probability_column. If the column was filled in"
                " after the assignment, list it in exclude_features.",
                feature=name,
            )


def with_doubts_from_other_columns(
    table: Table, layout: Layout, spec: ExperimentSpec
) -> list[Comparison]:
    """Naming the features must not hide the columns that say who and when."""
    study = layout.study
    if study.keys.cluster_column:
        return study.comparisons
    used = {
        layout.id_column,
        *layout.feature_columns,
        *layout.missing_values,
        *study.roles.values(),
    }
    others = [
        name
        for name in sorted(table.types)
        if not (
            name in used or is_named(name, spec.exclude_features) or table.kind(name) == "other"
        )
    ]
    doubts = [list(_doubts(table, others, treatment, spec)) for treatment in layout.treatments]
    return [
        comparison.model_copy(update={"doubts": comparison.doubts + doubts[source]})
        for comparison, (source, _) in zip(study.comparisons, layout.arms, strict=True)
    ]
