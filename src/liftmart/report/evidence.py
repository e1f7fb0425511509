"""The evidence for a result, judged against stated limits."""

from statistics import NormalDist

from liftmart.findings import Row
from liftmart.report.names import METHODS

# These answer another question than the headline, so they need not agree with it.
NOT_COMPARABLE = ("naive", "doubly_robust_all_customers")
WIDENED = NormalDist().inv_cdf(0.975) / NormalDist().inv_cdf(0.95)


def methods(it: Row) -> list[Row]:
    """The headline first and the naive difference last."""
    judged = {row["method"]: row for row in it["method_comparison"]}
    rows = [
        row
        | {name: judged[row["method"]][name] for name in ("gap_from_headline", "allowed_gap")}
        | {"label": METHODS[row["method"]], "agrees": judged[row["method"]]["agrees"]}
        | {"is_compared": not row["is_headline"] and row["method"] not in NOT_COMPARABLE}
        for row in it["att_by_method"]
        if row["estimate"] is not None
    ]
    return sorted(
        rows, key=lambda row: (not row["is_headline"], list(METHODS).index(row["method"]))
    )


def hidden_causes(it: Row) -> list[Row]:
    """Two-sided intervals, where the mart has one-sided limits. None is inside the headline's."""
    return [
        {
            "strength": row["confounder_strength"],
            "estimate": it["estimate"],
            "ci_low": min(it["ci_low"], _two_sided(row["bound_low"], row["ci_low"])),
            "ci_high": max(it["ci_high"], _two_sided(row["bound_high"], row["ci_high"])),
        }
        for row in it["sensitivity_bounds"]
    ]


def _two_sided(bound: float, limit: float) -> float:
    return bound + WIDENED * (limit - bound)
