"""Stand-ins for the package's macros, so that sqlfluff lints the models without starting Spark."""

from collections.abc import Callable
from typing import Any


def _gives(value: Any) -> Callable[..., Any]:
    return lambda *arguments, **keywords: value


this_run = whole_span = window_days = cohort_windows = calendar = gaps = volume_changes = (
    commonest_values
) = drift = _gives("select * from t where true")
findings = _gives("select a from found")
typed = list_map = failed_cast = text_map = hours_awaited = minutes_behind = contract_columns = (
    _gives("a")
)
marks = has_mark = check_status = is_headline = customer_id = _gives("a")
readable = _gives({"from": "t", "columns": {}})
raw_relation = attribute_names = population_selects = measure_selects = _gives("")
input_rows = _gives("('a', 'b', 'c')")
cost_rows = _gives("('a', 'b', 'c', 1, 2, 3)")
literal = _gives("'a'")
project = _gives(
    {
        "makes_lists": True,
        "label_columns": [],
        "lead_days": 14,
        "compares_runs": True,
        "marts_to_copy": [],
    }
)
