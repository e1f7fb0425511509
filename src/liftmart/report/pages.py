"""Groups the marts' rows into what each page shows."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import urlencode

from liftmart.findings import Row
from liftmart.report.check_advice import ADVICE
from liftmart.report.marts import EVIDENCE, Marts
from liftmart.report.names import in_order
from liftmart.report.units import Unit, money, unit_of
from liftmart.report.verdicts import finding

KEY = ("run_id", "action", "outcome")


def grouped(rows: list[Row], *keys: str) -> dict[Any, list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(row[key] for key in keys)].append(row)
    return groups


def _link(row: Row) -> str:
    """By name, so that it holds in the next build's report."""
    names = {"analysis": row["analysis_name"], "action": row["action"], "outcome": row["outcome"]}
    return f"#result?{urlencode(names)}"


@dataclass(frozen=True)
class Report:
    marts: Marts
    currency: str | None = None

    @property
    def money(self) -> Unit:
        return money(self.currency)

    @cached_property
    def results(self) -> list[Row]:
        """One for each analysis, action and outcome, with its evidence under the marts' names."""
        evidence = {name: grouped(self.marts[name], *KEY) for name in EVIDENCE}
        att = grouped(self.marts["att_history"], *KEY)
        history = grouped(self.marts["att_history"], "analysis_name", "action", "outcome")
        contrasts = grouped(self.marts["arm_contrasts"], "run_id", "outcome")
        controls = grouped(self.marts["negative_control_summary"], "run_id", "outcome")
        results: list[Row] = []
        for value in sorted(self.marts["action_value"], key=_natural_order):
            run, action, outcome = (value[name] for name in KEY)
            (row,) = att[run, action, outcome]
            own = {
                name: rows.get((run, action, outcome)) or rows.get((run, action, None), [])
                for name, rows in evidence.items()
            }
            columns = {arm["treatment_column"] for arm in own["arm_means"]}
            shared = evidence["arm_means"].get((run, None, outcome), [])
            past = history[row["analysis_name"], action, outcome]
            (naive,) = (one for one in own["att_by_method"] if one["method"] == "naive")
            results.append(
                row
                | own
                | {
                    "arm_means": [arm for arm in shared if arm["treatment_column"] in columns]
                    + own["arm_means"],
                    "arm_contrasts": [
                        pair
                        for pair in contrasts.get((run, outcome), [])
                        if action in (pair["action"], pair["compared_with"])
                    ],
                    "finding": finding(row),
                    "unit": unit_of(row, self.currency),
                    "link": _link(row),
                    "measure": outcome.rpartition("_")[0] if row["as_of"] else outcome,
                    "value": value,
                    "negative_controls": controls.get((run, outcome), []),
                    "naive": naive["estimate"],
                    "naive_credits": finding(naive).style == "up",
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
            for rows in grouped(self.results, "run_id", "outcome", "estimand").values()
        ]
        return sorted(
            rankings,
            key=lambda rows: (
                rows[0]["estimate"] is None,
                rows[0]["analysis_name"],
                rows[0]["unit"] != self.money,
                in_order(rows[0]["outcome"]),
            ),
        )

    @staticmethod
    def warnings_of(results: list[Row]) -> list[Row]:
        """One of each kind, with the results that have it."""
        found: dict[str, Row] = {}
        for it in results:
            for code, (first, *_) in grouped(it["cautions"], "code").items():
                found.setdefault(code, first | {"results": []})["results"].append(it)
        return list(found.values())

    @property
    def actions(self) -> list[list[Row]]:
        return list(grouped(self.results, "run_id", "action").values())

    @cached_property
    def lists(self) -> list[Row]:
        """For each spec with targeting: whom to treat, and what that earns."""
        parts = {
            name: grouped(self.marts[name], "run_id") for name in ("policy_value", "policy_rules")
        }
        return [
            row | {name: rows.get((row["run_id"],), []) for name, rows in parts.items()}
            for row in self.marts["policy_summary"]
        ]

    @cached_property
    def runs(self) -> list[Row]:
        """Those that the marts show, and any later attempt that did not publish, with checks."""
        checks = grouped(self.marts["quality_checks"], "run_id")
        results = grouped(self.results, "run_id")
        return [
            run
            | {"is_in_report": (run["run_id"],) in results}
            | {
                "checks": [
                    _advised(check, results.get((run["run_id"],), []))
                    for check in checks.get((run["run_id"],), [])
                ]
            }
            for run in reversed(self.marts["runs"])
            if run["is_current"] or run["is_unresolved"]
        ]

    @cached_property
    def guessed(self) -> set[str]:
        """No column may share a predicted attribute's name, so a segment with it is a guess."""
        return {row["attribute_name"] for row in self.marts["attribute_metrics"]}

    @cached_property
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


def _advised(check: Row, results: list[Row]) -> Row:
    """With the results that the fault could move."""
    advice = ADVICE[check["check_name"]]
    moved = results if check["status"] in ("warn", "fail") else []
    moved = [it for it in moved if any(one["code"] in advice.cautions for one in it["cautions"])]
    return check | {"advice": advice, "moved": moved}


def _natural_order(row: Row) -> tuple[Any, ...]:
    return row["analysis_name"], row["action"], in_order(row["outcome"])
