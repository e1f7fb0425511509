"""Groups the marts' rows into what each page shows, and words each result."""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from liftmart.doubts import title
from liftmart.report.marts import EVIDENCE, Marts

Row = dict[str, Any]

FALSE_DISCOVERY_RATE = 0.05
OUTCOME_WORDS = {
    r"_(\d+)d$": r" over \1 days",
    r"^spend_(in|outside):own ": r"spend \1 its own category ",
    r"^spend_(in|outside):": r"spend \1 ",
    r"^(events|sum):": r"\1 of ",
}
EFFECT_COLUMNS = ["estimate", "std_error", "ci_low", "ci_high", "baseline", "bound_low"]
EFFECT_COLUMNS += [
    "calibrated_estimate",
    "calibrated_ci_low",
    "calibrated_ci_high",
    "bound_high",
    "min_detectable_effect",
    "p01",
    "p10",
    "p25",
    "p50",
    "p75",
    "p90",
    "p99",
]


def grouped(rows: list[Row], *keys: str) -> dict[Any, list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(row[key] for key in keys)].append(row)
    return groups


def action_label(action: str) -> str:
    return re.sub(r"^first_purchase_in:", "First purchase in ", action)


def outcome_label(row: Row) -> str:
    label = str(row["outcome"])
    for pattern, words in OUTCOME_WORDS.items() if row["as_of"] else []:
        label = re.sub(pattern, words, label)
    return f"{label}, in percentage points" if row["is_rate"] else label


def in_points(row: Row) -> Row:
    """A rate's effects, and those of its evidence, as percentage points."""
    scaled = {name: 100 * row[name] for name in EFFECT_COLUMNS if row.get(name) is not None}
    return (
        row | scaled | {name: list(map(in_points, row[name])) for name in EVIDENCE if name in row}
    )


def gist(row: Row) -> str:
    return title(row["status_code"]) or str(row["status_reason"])


def finding(att: Row) -> tuple[str, str]:
    """A style, and what the result says. Among many actions, some miss zero by chance."""
    if att["estimate"] is None:
        return "none", "No estimate"
    if att.get("is_negative_control"):
        return "flat", "Negative control"
    if att["ci_low"] <= 0 <= att["ci_high"]:
        return "flat", "No clear effect"
    if att["q_value"] > FALSE_DISCOVERY_RATE:
        return "flat", "Could be chance"
    return ("up", "Raises it") if att["estimate"] > 0 else ("down", "Lowers it")


@dataclass(frozen=True)
class Report:
    marts: Marts

    @cached_property
    def results(self) -> list[Row]:
        """One for each analysis, action and outcome, with its evidence under the marts' names."""
        key = ("run_id", "action", "outcome")
        evidence = {name: grouped(self.marts[name], *key) for name in EVIDENCE}
        att = grouped(self.marts["att_history"], *key)
        history = grouped(self.marts["att_history"], "analysis_name", "action", "outcome")
        contrasts = grouped(self.marts["arm_contrasts"], "run_id", "outcome")
        controls = grouped(self.marts["negative_control_summary"], "run_id", "outcome")
        pages: dict[Any, int] = {}
        results: list[Row] = []
        for value in sorted(self.marts["action_value"], key=_natural_order):
            run, action, outcome = (value[name] for name in key)
            (row,) = att[run, action, outcome]
            result = row | {
                name: rows.get((run, action, outcome)) or rows.get((run, action, None), [])
                for name, rows in evidence.items()
            }
            result["arm_means"] = [
                arm
                for arm in evidence["arm_means"].get((run, None, outcome), [])
                if arm["treatment_column"]
                in {own["treatment_column"] for own in result["arm_means"]}
            ] + result["arm_means"]
            result["arm_contrasts"] = [
                pair
                for pair in contrasts.get((run, outcome), [])
                if action in (pair["action"], pair["compared_with"])
            ]
            past = history[row["analysis_name"], action, outcome]
            if row["is_rate"]:
                result, past = in_points(result), list(map(in_points, past))
            methods = {method["method"]: method for method in result["att_by_method"]}
            results.append(
                result
                | dict(zip(("style", "finding"), finding(row), strict=True))
                | {
                    "page": pages.setdefault((run, action), len(pages)),
                    "position": len(results),
                    "measure": outcome.rpartition("_")[0] if row["as_of"] else outcome,
                    "value": value,
                    "negative_controls": controls.get((run, outcome), []),
                    "methods": methods,
                    "naive": methods["naive"]["estimate"],
                    "naive_credits": finding(methods["naive"])[0] == "up",
                    "dates": [old for old in past if old["is_current"]],
                    "runs": [old for old in past if old["as_of"] == row["as_of"]],
                }
            )
        return results

    @property
    def rankings(self) -> list[list[Row]]:
        """The results of each analysis and outcome, the largest effect first."""
        rankings = [
            sorted(rows, key=lambda row: (row["estimate"] is None, -(row["estimate"] or 0)))
            for rows in grouped(self.results, "run_id", "outcome").values()
        ]
        return sorted(
            rankings,
            key=lambda rows: (
                rows[0]["estimate"] is None,
                rows[0]["analysis_name"],
                rows[0]["outcome"].startswith("orders_"),
                [-part if isinstance(part, int) else part for part in _parts(rows[0]["outcome"])],
            ),
        )

    @property
    def actions(self) -> list[list[Row]]:
        return list(grouped(self.results, "page").values())

    @cached_property
    def runs(self) -> list[Row]:
        """Those that the marts show, and any later attempt that did not publish, with checks."""
        checks = grouped(self.marts["quality_checks"], "run_id")
        return [
            run | {"checks": checks.get((run["run_id"],), [])}
            for run in reversed(self.marts["runs"])
            if run["is_current"] or run["is_unresolved"]
        ]

    @property
    def attributes(self) -> list[Row]:
        thresholds = grouped(self.marts["attribute_thresholds"], "model_version")
        psi = {row["model_version"]: row["psi"] for row in self.marts["attribute_drift"]}
        metrics = self.marts["attribute_metrics"]
        chosen = [
            row | {"psi": psi.get(row["model_version"])}
            for row in metrics
            if row["is_chosen"] and not row["dropped_family"]
        ]
        by_version, versions = grouped(metrics, "model_version"), grouped(chosen, "attribute_name")
        return [
            row
            | {
                "metrics": by_version[row["model_version"],],
                "thresholds": thresholds[row["model_version"],],
                "versions": versions[row["attribute_name"],],
            }
            for row in chosen
            if row["is_current"]
        ]


def _parts(name: str) -> list[Any]:
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"([0-9]+)", name))]


def _natural_order(row: Row) -> tuple[Any, ...]:
    return row["analysis_name"], row["action"], _parts(row["outcome"])
