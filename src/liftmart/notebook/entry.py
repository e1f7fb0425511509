"""The function itself."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from liftmart.errors import DataError, SpecError
from liftmart.progress import log, showing_progress
from liftmart.spec.analyses import TableSpec
from liftmart.spec.reading import parse_spec, read_json

if TYPE_CHECKING:
    from liftmart.notebook.result import Result

OPTIONAL = {"table": "the DataFrame", "analysis_name": "analysis"}


def estimate(df: Any, spec: dict[str, Any] | str | os.PathLike[str]) -> Result:
    """Estimate a table spec, given as a dict or a path, on a table with one row per customer.

    A pandas, Polars or Arrow table is analysed in this process, a Spark one on its session.
    """
    source = "the spec" if isinstance(spec, dict) else Path(spec).name
    content = spec if isinstance(spec, dict) else read_json(Path(spec))
    if content.keys() & {"actions", "attribute_name"}:
        raise SpecError(f"{source} is not a table spec, so it needs the dbt models: run dbt build.")
    parsed = parse_spec(OPTIONAL | content, source)
    if not isinstance(parsed, TableSpec):
        raise SpecError(f"{source} is not a table spec.")
    try:
        return _analyse(df, parsed)
    except SpecError as error:
        raise SpecError(f"{source}: {error}") from None


def _analyse(df: Any, spec: TableSpec) -> Result:
    # Only now, so that a faulty spec is refused at once.
    from liftmart.notebook.flavours import flavour_of
    from liftmart.notebook.result import Result
    from liftmart.pipeline import Pipeline, plan

    with showing_progress() as progress:
        progress("reading the table")
        flavour = flavour_of(df, spec.named_columns)
        layout = plan(flavour.table, spec)
        if layout.duplicate_ids:
            raise DataError(
                f"Duplicate ids: {layout.duplicate_ids:,} rows repeat another's"
                f" {layout.id_column!r}. The table must have one row per unit."
            )
        log.info("features: %s", ", ".join(layout.adjusted_for))
        pipeline = Pipeline(
            layout, flavour.engine.pack(flavour.table, layout), flavour.engine, progress
        )
        return Result(spec, flavour, pipeline, pipeline.analyse())
