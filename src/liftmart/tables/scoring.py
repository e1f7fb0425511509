"""The layout by which new customers are packed for a study's stored models."""

from liftmart.errors import DataError
from liftmart.spec.targeting import COST
from liftmart.tables.layout import Layout
from liftmart.tables.table import Table


def scoring_layout(layout: Layout, table: Table, is_list: bool = False) -> Layout:
    needed = layout.feature_columns + layout.sparse + layout.window
    needed += [
        name for role, name in layout.study.roles.items() if is_list and role.startswith(COST)
    ]
    missing = [name for name in [layout.id_column, *needed] if name and name not in table.types]
    if missing:
        raise DataError(
            f"The customers to score lack {len(missing)} of the analysis's columns: {missing[:10]}."
        )
    for number in layout.numbers:
        if not (table.is_number(number.name) or number.is_text):
            raise DataError(
                f"{number.name!r} held numbers when the models were fitted, but here it does not."
            )
    if is_list and layout.id_column:
        known, distinct = table.count_ids(layout.id_column)
        if known > distinct:
            raise DataError(
                f"The customers to decide for repeat an id in {known - distinct:,} rows. Give each"
                " one row."
            )
    return layout.for_others(table.count(), is_list)
