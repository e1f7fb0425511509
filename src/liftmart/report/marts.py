"""The rows that the report shows. All come from marts, and none is about one customer."""

import json
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import pyarrow as pa

from liftmart.errors import LiftmartError
from liftmart.text import literal

Marts = dict[str, list[dict[str, Any]]]

ATTEMPTS = 3
QUERIES = {
    "att_by_method": "select * from att_by_method where {latest}",
    "method_comparison": "select * from method_comparison where {latest}",
    "cautions": "select * from cautions where {latest} order by position",
    "action_value": "select * from action_value where {latest}",
    "targeting_value": "select * from targeting_value where {latest} order by top_percent",
    "effect_distribution": "select * from effect_distribution where {latest}",
    "effect_profiles": "select * from effect_profiles where {latest} order by -abs(difference)",
    "segment_effects": "select * from segment_effects where {latest}",
    "effect_curve": "select * from effect_curve where {latest} order by period",
    "cohort_effects": "select * from cohort_effects where {latest} order by window_start",
    "negative_control_summary": "select * from negative_control_summary where {latest}",
    "placebo_effects": "select * from placebo_effects where {latest} and method = 'doubly_robust'",
    "sensitivity_bounds": """
        select * from sensitivity_bounds where {latest} order by confounder_strength
    """,
    "overlap_summary": "select * from overlap_summary where {latest}",
    "propensity_histogram": "select * from propensity_histogram where {latest} order by bin_low",
    "feature_balance": """
        select * from feature_balance where {latest}
        order by abs(possible_bias) desc, abs(difference_before) desc
    """,
    "arm_means": "select * from arm_means where {latest} order by not is_control, arm",
    "arm_contrasts": "select * from arm_contrasts where {latest} order by action, compared_with",
    "experiment_checks": "select * from experiment_checks where {latest}",
    "trend_checks": "select * from trend_checks where {latest}",
    "first_stage": "select * from first_stage where {latest}",
    "complier_profiles": """
        select * from complier_profiles where {latest} order by -abs(difference)
    """,
    "dose_response": "select * from dose_response where {latest} order by dose",
    "dose_checks": "select * from dose_checks where {latest}",
    "policy_summary": "select * from policy_summary where {latest} order by analysis_name",
    "policy_value": "select * from policy_value where {latest} order by budget nulls last, action",
    "policy_rules": "select * from policy_rules where {latest} order by rule_number",
    "quality_checks": """
        select * from quality_checks where is_current or published_at is null
        order by check_name, subject
    """,
    "attribute_metrics": """
        select * from attribute_metrics where not is_withdrawn order by published_at, recall desc
    """,
    "attribute_thresholds": "select * from attribute_thresholds where is_current order by label",
    "attribute_drift": "select * from attribute_drift",
}
# Each query takes Spark a while, so these are asked only of a warehouse that has such an analysis.
ONLY_FOR = {
    "experiment": ("arm_means", "arm_contrasts", "experiment_checks"),
    "difference_in_differences": ("trend_checks",),
    "instrument": ("first_stage", "complier_profiles"),
    "dose": ("dose_response", "dose_checks"),
    "targeting": ("policy_summary", "policy_value", "policy_rules"),
    "attribute_name": ("attribute_metrics", "attribute_thresholds", "attribute_drift"),
}
OF_NO_ONE_ACTION = ("negative_control_summary", *ONLY_FOR["targeting"])
EVIDENCE = [
    name for name, sql in QUERIES.items() if "{latest}" in sql and name not in OF_NO_ONE_ACTION
]
RUNS = "select * from runs order by finished_at, run_id"
HISTORY = "select * from att_history where not is_withdrawn order by as_of, published_at"
MARTS = ["runs", "att_history", *QUERIES]


def _latest(history: list[dict[str, Any]]) -> list[str]:
    """Evidence is shown for an analysis's latest as_of that has a result; the rest are history."""
    current = sorted(
        (row for row in history if row["is_current"]), key=lambda row: row["estimate"] is not None
    )
    return list({row["analysis_name"]: row["run_id"] for row in current}.values())


def _needed(runs: list[dict[str, Any]], history: list[dict[str, Any]]) -> list[str]:
    used = {row["design"] for row in history}
    used |= {key for run in runs for key in json.loads(run["spec"] or "{}")}
    empty = {name for kind, names in ONLY_FOR.items() if kind not in used for name in names}
    return [name for name in QUERIES if name not in empty]


def read_marts(query: Callable[[str], pa.Table]) -> Marts:
    """All from one moment: if a build publishes meanwhile, they are read again."""

    def rows(sql: str) -> list[dict[str, Any]]:
        return list(query(sql).to_pylist())

    for _ in range(ATTEMPTS):
        runs, history = rows(RUNS), rows(HISTORY)
        latest = f"run_id in ({', '.join(map(literal, _latest(history) or ['']))})"
        needed = _needed(runs, history)
        with ThreadPoolExecutor(4) as pool:
            tables = pool.map(rows, (QUERIES[name].format(latest=latest) for name in needed))
            marts: Marts = {name: [] for name in QUERIES} | dict(zip(needed, tables, strict=True))
        if rows(RUNS) == runs:
            return marts | {"runs": runs, "att_history": history}
    raise LiftmartError("Runs kept being published while the marts were read. Try again.")
