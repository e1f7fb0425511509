"""One row of the plan: an analysis or an attribute at one as_of, and all that it is built from."""

from datetime import date, datetime
from typing import TypedDict, cast

from liftmart.engines.spark.frames import Dataset
from liftmart.findings import Row

SCHEMA = """
    run_id string, analysis_name string, as_of date, kind string, spec_file string, spec string,
    error string, is_pending boolean, reference_run_id string, started_at timestamp,
    relations array<string>, input_fingerprint string, code_version string,
    input_versions string,
    states array<struct<
        relation string, files string, query int, fingerprint string,
        versions map<string, bigint>, pinned bigint, table_id string, `columns` string
    >>,
    checks array<struct<check_name string, warn_above double, fail_above double, severity string>>,
    closures array<struct<first_day date, last_day date>>,
    lookback_days int, pools boolean, samples_controls boolean, n_made_up int,
    data_complete_through date, population string, attribute_types map<string, string>,
    attributes_are_dated boolean,
    families array<struct<name string, source string, `column` string, vectors_id string>>,
    predicted array<struct<name string, run_id string, as_of date>>,
    actions array<struct<
        position int, purchase_column string, value string, name string, prefix string,
        occurrence string, comparison string, counts_from_action boolean, min_customers int,
        dose_column string
    >>,
    measures array<struct<measure string, source string, purchase_column string, value string>>
"""


class Predicted(TypedDict):
    """An attribute that an analysis uses."""

    name: str
    run_id: str
    as_of: date


class Run(TypedDict, total=False):
    """The columns above, and two more that only go into the id."""

    run_id: str
    analysis_name: str
    as_of: date | None  # where the data decides it, this is None until the run has its windows
    kind: str | None  # table, event or attribute
    spec_file: str
    spec: str
    error: str | None
    is_pending: bool
    reference_run_id: str | None
    started_at: datetime
    relations: list[str]
    input_fingerprint: str
    input_versions: str | None
    code_version: str
    states: list[Row]
    checks: list[Row]
    closures: list[Row] | None
    lookback_days: int
    pools: bool
    samples_controls: bool
    n_made_up: int
    data_complete_through: date | None
    population: str | None
    attribute_types: dict[str, str]
    attributes_are_dated: bool
    families: list[Row]
    predicted: list[Predicted]
    actions: list[Row]
    measures: list[Row]
    learners: list[str]
    time_zone: str | None


def read_runs(plan: Dataset) -> list[Run]:
    return cast(list[Run], plan.records())
