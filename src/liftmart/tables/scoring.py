"""The layout by which new customers are packed for a study's stored models."""

from liftmart.errors import DataError
from liftmart.tables.layout import Layout
from liftmart.tables.table import Table


def scoring_layout(layout: Layout, table: Table) -> Layout:
    needed = layout.feature_columns + layout.sparse + layout.window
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
    # The repeats follow from the size of the study, so they are pinned before that changes.
    study = layout.study
    folds = study.keys.cross_fitting.model_copy(update={"repeats": study.repeats})
    keys = study.keys.model_copy(update={"cross_fitting": folds})
    study = study.model_copy(update={"keys": keys, "n_rows": table.count(), "segments": []})
    return layout.model_copy(update={"study": study, "segments": []})
