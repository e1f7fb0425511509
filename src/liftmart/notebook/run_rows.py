"""What dbt would have stored for an analysis, as the tables that the marts' SQL reads."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from liftmart.contracts import schema_of
from liftmart.findings import Finding
from liftmart.release import FORMAT_VERSION, code_version
from liftmart.spec.analyses import TableSpec
from liftmart.tables.layout import Layout
from liftmart.tables.table import Table
from liftmart.warehouse.seeds import check_settings

SAMPLED_SCORES = 10_000
TEXT, TIME = pa.string(), pa.timestamp("us", "UTC")
MEASURES = pa.schema(
    {"check_name": TEXT, "subject": TEXT, "observed": pa.float64(), "message": TEXT}
)


def sampled_scores(table: Table, layout: Layout) -> pa.Table:
    """The checks of a first run read no other part of its snapshot."""
    names = [
        number.name
        for number in layout.numbers
        if number.name.lower().endswith(("score", "probability"))
        and table.kind(number.name) in ("whole", "fraction")
    ]
    values = table.head(names, SAMPLED_SCORES) if names else np.zeros((0, 0))
    features = pa.array(np.repeat(names, values.shape[1]).tolist(), TEXT)
    return pa.table(
        {"feature": features, "value": pa.array(values.ravel(), mask=~np.isfinite(values).ravel())}
    )


def _findings(findings: Callable[[], list[Finding]]) -> pa.Table:
    rows = [{**one._asdict(), "finding": one.as_json()} for one in findings()]
    return pa.Table.from_pylist(
        rows, pa.schema(dict.fromkeys(("kind", "action", "outcome", "finding"), TEXT))
    )


def _one_row(types: dict[str, pa.DataType], **values: Any) -> pa.Table:
    """The columns that have no value are null, and those that have no type take their value's."""
    return pa.table(
        {name: pa.array([values.get(name)], types.get(name)) for name in types | values}
    )


def run_rows(
    run_id: str,
    spec: TableSpec,
    layout: Layout,
    scores: pa.Table,
    findings: list[Finding],
    policy: list[Finding],
    reviews: Callable[[], list[Finding]],
    query: Callable[[str], pa.Table],
) -> dict[str, Callable[[], pa.Table]]:
    """Nothing is published, so the run has no times."""
    runs = schema_of("runs")
    unset = {
        name: runs.field(name).type
        for name in ("as_of", "spec_file", "input_fingerprint", "input_versions", "started_at")
    }
    may_warn = len(scores) or any(layout.missing_values.values())

    def warnings() -> str | None:
        return query("select reason from liftmart_gate")[0][0].as_py() if may_warn else None

    counts = {"id_column": TEXT, "missing_values": pa.map_(TEXT, pa.int64())}
    tables: dict[str, Callable[[], pa.Table]] = {
        "ledger": lambda: _one_row(
            unset | {"reason": TEXT, "recorded_at": TIME},
            event="published",
            reason=warnings(),
            analysis_name=spec.analysis_name,
            spec=spec.model_dump_json(),
            code_version=code_version(),
            format_version=FORMAT_VERSION,
            commit_number=1,
        ),
        "plan": lambda: _one_row(
            {}, analysis_name=spec.analysis_name, kind="table", checks=check_settings([])
        ),
        "layouts": lambda: _one_row(counts, period="main", **layout.key_counts),
        "snapshots": lambda: scores,
        "effects": partial(_findings, lambda: findings),
        "targeting": partial(_findings, lambda: policy),
        "model_reviews": partial(_findings, reviews),
        **dict.fromkeys(("log_measures", "calendar_measures", "id_measures"), MEASURES.empty_table),
    }

    def of_this_run(make: Callable[[], pa.Table]) -> pa.Table:
        table = make()
        return table.append_column("run_id", pa.repeat(run_id, len(table)))

    return {f"liftmart_{name}": partial(of_this_run, make) for name, make in tables.items()}
