"""Sees that a table has a row for each unit and period, which this design would take for people."""

from itertools import product

from liftmart.doubts import Doubt
from liftmart.spec.analyses import WHICH_DESIGN
from liftmart.tables.layout import Layout
from liftmart.tables.table import Table
from liftmart.text import GROUP, ID_NAME, PERIOD, in_words

CANDIDATES = 3


def with_doubt_about_periods(table: Table, layout: Layout) -> Layout:
    study = layout.study
    if layout.id_column or study.keys.cluster_column:
        return layout
    names = sorted(name for name in table.types if table.kind(name) != "other")
    units = [n for n in names if ID_NAME.fullmatch(n) or GROUP.fullmatch(in_words(n))]
    times = [n for n in names if table.is_time(n) or PERIOD.fullmatch(in_words(n))]
    for unit, time in product(units[:CANDIDATES], times[:CANDIDATES]):
        n_units, n_times, n_pairs = map(table.count_distinct, ([unit], [time], [unit, time]))
        if n_pairs == study.n_rows and max(n_units, n_times) <= 2 * n_pairs / 3:
            doubt = Doubt(
                code="panel_rows",
                message=f"The table has a row for each {unit!r} and {time!r}, and this design takes"
                " each row for another customer.",
                remedy='To compare before with after, use "design": "difference_in_differences".'
                f" {WHICH_DESIGN}",
                feature=unit,
            )
            doubted = [
                c.model_copy(update={"doubts": [*c.doubts, doubt]}) for c in study.comparisons
            ]
            return layout.with_study(comparisons=doubted)
    return layout
