"""The rows that the report shows. All come from marts, and none is about one customer."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

from liftmart.errors import LiftmartError
from liftmart.text import literal
from liftmart.warehouse.catalog import Catalog

Marts = dict[str, list[dict[str, Any]]]

ATTEMPTS = 3
# Evidence is shown for an analysis's latest as_of that has a result; the others are its history.
LATEST = """run_id in (
    select max_by(run_id, (has_result, as_of)) from (
        select run_id, analysis_name, as_of, count(estimate) > 0 as has_result from att group by all
    ) group by analysis_name
)"""
QUERIES = {
    "att_history": "select * from att_history where not is_withdrawn order by as_of, published_at",
    "att_by_method": "select * from att_by_method where {latest}",
    "cautions": "select * from cautions where {latest} order by position",
    "action_value": "select * from action_value where {latest}",
    "targeting_value": "select * from targeting_value where {latest} order by top_percent",
    "effect_distribution": "select * from effect_distribution where {latest}",
    "effect_profiles": "select * from effect_profiles where {latest} order by -abs(difference)",
    "segment_effects": "select * from segment_effects where {latest} order by segment",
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
EVIDENCE = [name for name, query in QUERIES.items() if "{latest}" in query]
RUNS = "select * from runs order by finished_at, run_id"


def read_marts(catalog: Catalog) -> Marts:
    """All from one moment: if a build publishes meanwhile, they are read again."""
    if not all(map(catalog.exists, ("runs", *QUERIES))):
        raise LiftmartError("The marts are not all there yet. Run dbt build first.")

    def rows(query: str) -> list[dict[str, Any]]:
        return list(catalog.spark.sql(query).toArrow().to_pylist())

    for _ in range(ATTEMPTS):
        runs = rows(RUNS)
        shown = [row["run_id"] for row in rows(f"select distinct run_id from att where {LATEST}")]
        latest = f"run_id in ({', '.join(map(literal, shown or ['']))})"
        with ThreadPoolExecutor(4) as pool:
            tables = pool.map(rows, (query.format(latest=latest) for query in QUERIES.values()))
            marts = dict(zip(QUERIES, tables, strict=True))
        if rows(RUNS) == runs:
            return marts | {"runs": runs}
    raise LiftmartError("Runs kept being published while the marts were read. Try again.")
