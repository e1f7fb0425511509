"""The function itself."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from liftmart.errors import DataError, SpecError
from liftmart.progress import log, showing_progress
from liftmart.spec.analyses import WHICH_DESIGN, TableSpec
from liftmart.spec.reading import parse_spec, read_json

if TYPE_CHECKING:
    from liftmart.notebook.result import Result

OPTIONAL = {"table": "the DataFrame", "analysis_name": "analysis"}


def _plain(value: Any) -> Any:
    """A number that was worked out from a table is NumPy's, and a spec takes Python's."""
    if isinstance(value, dict):
        return {_plain(key): _plain(one) for key, one in value.items()}
    if isinstance(value, list):
        return list(map(_plain, value))
    return value.item() if isinstance(value, np.generic) else value


def estimate(df: Any, spec: dict[str, Any] | str | os.PathLike[str]) -> Result:
    """Estimate a table spec, given as a dict or a path, on a table with one row per customer.

    A pandas, Polars or Arrow table is analysed in this process, a Spark one on its session.
    In a dict, the `table` of `targeting` may be a table of the same kind.
    """
    source = "the spec" if isinstance(spec, dict) else Path(spec).name
    content = _plain(spec) if isinstance(spec, dict) else read_json(Path(spec))
    if content.keys() & {"actions", "attribute_name"}:
        raise SpecError(f"{source} is not a table spec, so it needs the dbt models: run dbt build.")
    targeting = content.get("targeting")
    others = targeting.get("table") if isinstance(targeting, dict) else None
    if isinstance(targeting, dict) and not isinstance(others, str | None):
        content = content | {"targeting": targeting | {"table": "another DataFrame"}}
    parsed = parse_spec(OPTIONAL | content, source)
    if not isinstance(parsed, TableSpec):
        raise SpecError(f"{source} is not a table spec.")
    try:
        return _analyse(df, parsed, others)
    except SpecError as error:
        raise SpecError(f"{source}: {error}") from None


def _analyse(df: Any, spec: TableSpec, others: Any) -> Result:
    # Only now, so that a faulty spec is refused at once.
    from liftmart.engines.local.table import LocalTable
    from liftmart.notebook.flavours import flavour_of, table_alike
    from liftmart.notebook.result import Result
    from liftmart.pipeline import Pipeline, plan
    from liftmart.tables.scoring import scoring_layout

    with showing_progress() as progress:
        progress("reading the table")
        flavour = flavour_of(df, spec.named_columns)
        layout = plan(flavour.table, spec)
        if layout.duplicate_ids:
            raise DataError(
                f"Duplicate ids: {layout.duplicate_ids:,} rows repeat another's"
                f" {layout.id_column!r}. The table must have one row per unit. If it has one for"
                f' each period too, use "design": "difference_in_differences". {WHICH_DESIGN}'
            )
        log.info("features: %s", ", ".join(layout.adjusted_for))
        pipeline = Pipeline(
            layout, flavour.engine.pack(flavour.table, layout), flavour.engine, progress
        )
        is_local = isinstance(flavour.table, LocalTable)
        if isinstance(others, str) and is_local:
            raise SpecError(f"targeting: give the table itself, and not its name {others!r}.")
        if others is not None:
            others = df.sparkSession.table(others) if isinstance(others, str) else others
            others = table_alike(others, spec.named_columns, is_local)
            scoring_layout(layout, others, is_list=True)  # so that a fault shows before the fit
        return Result(spec, flavour, pipeline, pipeline.analyse(), others)
