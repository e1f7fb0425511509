"""False discovery rates, since among many actions some miss zero by chance."""

from collections import defaultdict

import numpy as np

from liftmart.findings import Finding

TESTS = ("estimates", "arm_contrasts")


def add_q_values(findings: list[Finding]) -> None:
    """Benjamini-Hochberg over the actions, for each kind of finding, outcome and method.

    SciPy has it too, but in a module that takes longer to import than a small study to fit.
    """
    families = defaultdict(list)
    for finding in findings:
        if finding.kind in TESTS and "p_value" in finding.values:
            families[finding.kind, finding.outcome, finding.values["method"]].append(finding.values)
    for rows in families.values():
        rows.sort(key=lambda row: -row["p_value"])
        scaled = [row["p_value"] * len(rows) / (len(rows) - i) for i, row in enumerate(rows)]
        for row, q_value in zip(rows, np.minimum.accumulate(scaled), strict=True):
            row["q_value"] = q_value
