"""Effects for customers that a study never saw, from its stored models."""

from collections.abc import Callable
from dataclasses import replace

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from liftmart.effects.customer_models import CustomerModel
from liftmart.errors import DataError
from liftmart.learning.models import Fits
from liftmart.packing.columns import Table
from liftmart.packing.pack import pack
from liftmart.spark.stages import Stages


def score_customers(
    stages: Stages,
    fits: Fits,
    models: list[CustomerModel],
    customers: DataFrame,
    keep: Callable[[DataFrame], DataFrame],
) -> DataFrame:
    """`keep` stores a frame of blocks, so that it is computed once."""
    layout, table = stages.layout, Table(customers)
    if not models:
        raise DataError("This analysis has no model of customer effects to score with.")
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
    study = study.model_copy(update={"keys": keys, "n_rows": customers.count(), "segments": []})
    layout = layout.model_copy(update={"study": study, "segments": []})
    fresh = replace(stages, layout=layout, packed=keep(pack(table, layout, for_scoring=True)))
    effects = fresh.customer_effects(fits, keep(fresh.predict(fits)), models, everyone=True)
    return effects.where(F.col("effect").isNotNull()).drop("took_action")
