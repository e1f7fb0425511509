"""Actions that are known to do nothing show how wrong the method is on this very data.

Their estimates are taken to be a bias from N(mean, spread^2) plus their own error. That is
Schuemie and others' empirical calibration.
"""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from liftmart.arrays import Array
from liftmart.designs.observational.doubly_robust import METHOD
from liftmart.doubts import Doubt, verdict
from liftmart.findings import Finding, Row
from liftmart.passes.study import Study
from liftmart.text import rounded_number

MIN_TO_CALIBRATE = 5
CLEAR_P_VALUE = 0.01
SPREADS_TRIED = 2_000
CONTROL_COLUMNS = ("estimate", "std_error", "ci_low", "ci_high", "n_treated", "status")


class Bias(NamedTuple):
    mean: float
    spread: float
    mean_error: float
    p_value: float  # against no bias at all

    @classmethod
    def of(cls, estimates: Array, errors: Array) -> Bias:
        """By maximum likelihood. Given the spread, the best mean is a weighted one."""
        spreads = np.ptp(estimates) * np.linspace(0, 1, SPREADS_TRIED) ** 2
        weights = 1 / (errors**2 + spreads[:, None] ** 2)
        means = weights @ estimates / weights.sum(axis=1)
        deviance = (weights * (estimates - means[:, None]) ** 2 - np.log(weights)).sum(axis=1)
        best = int(np.argmin(deviance))
        gain = ((estimates / errors) ** 2 + np.log(errors**2)).sum() - deviance[best]
        p_value = float(chdtrc(min(len(estimates), 2), max(gain, 0)))
        return cls(means[best], spreads[best], weights[best].sum() ** -0.5, p_value)

    def calibrated(self, row: Row) -> Row:
        error = np.sqrt(row["std_error"] ** 2 + self.spread**2 + self.mean_error**2)
        centre = row["estimate"] - self.mean
        reach = (row["ci_high"] - row["estimate"]) * error / row["std_error"]
        return {
            "calibrated_estimate": centre,
            "calibrated_ci_low": centre - reach,
            "calibrated_ci_high": centre + reach,
        }

    def doubt(self, covering: int, n_controls: int) -> Doubt:
        size = float(np.hypot(self.mean, self.spread))
        remedy = "Add what drives both the actions and the outcome to the customers' columns."
        return Doubt(
            code="negative_controls",
            message=f"Actions that do nothing seem to have effects of about {rounded_number(size)},"
            f" so this one may be as far off. {covering} of their {n_controls} intervals cover"
            " zero.",
            remedy="Use calibrated_ci_low and calibrated_ci_high in att."
            if n_controls >= MIN_TO_CALIBRATE
            else remedy,
            could_move_by=size,
        )


def _calibrate(controls: list[Row], results: list[Row]) -> Row:
    """Changes one outcome's results, and sums its controls up."""
    estimates, errors = np.array([(row["estimate"], row["std_error"]) for row in controls]).T
    bias, covering = Bias.of(estimates, errors), sum(row["covers_zero"] for row in controls)
    doubt, has_enough = bias.doubt(covering, len(controls)), len(controls) >= MIN_TO_CALIBRATE
    for row in results:
        if has_enough and row["method"] == METHOD:
            row |= bias.calibrated(row)
        if bias.p_value < CLEAR_P_VALUE and doubt.matters(row["estimate"], row["std_error"]):
            row |= verdict([*map(Doubt.model_validate, row["cautions"]), doubt])
    return {
        "n_controls": len(controls),
        "n_covering_zero": covering,
        "share_covering_zero": covering / len(controls),
        "bias_mean": bias.mean,
        "bias_spread": bias.spread,
        "p_value": bias.p_value,
    }


def with_negative_controls(study: Study, findings: list[Finding]) -> list[Finding]:
    """Those that are made up leave the results, for a mart of their own."""
    kinds = {c.action: c.negative_control for c in study.comparisons if c.negative_control}
    kept = [one for one in findings if kinds.get(one.action or "") != "made up"]
    if not kinds or study.is_placebo:
        return kept
    controls, results = defaultdict(list), defaultdict(list)
    for _, action, outcome, row in (one for one in findings if one.kind == "estimates"):
        kind, is_known = kinds.get(action or ""), "estimate" in row
        if kind == "made up" or (kind and row["method"] == METHOD):
            own = {name: row.get(name) for name in CONTROL_COLUMNS} | {"is_made_up": kind != "real"}
            if is_known:
                own["covers_zero"] = bool(row["ci_low"] <= 0 <= row["ci_high"])
                controls[outcome].append(own)
            kept.append(Finding("negative_controls", action, outcome, own))
        if kind == "real":
            row["is_negative_control"] = True
        if is_known and kind != "made up" and row["method"] != "naive":
            results[outcome].append(row)
    return kept + [
        Finding("negative_control_summary", None, outcome, _calibrate(rows, results[outcome]))
        for outcome, rows in controls.items()
    ]
