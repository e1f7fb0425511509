"""The effect in each action window, and whether it differs between them by more than chance."""

from datetime import date

import numpy as np
from scipy.special import chdtrc

from liftmart.findings import Row
from liftmart.inference.estimate import Estimate
from liftmart.inference.segments import part_row
from liftmart.passes.study import Study


def drift_p_value(rows: list[Row]) -> float | None:
    """Cochran's Q."""
    if len(rows) < 2:
        return None
    estimates, errors = np.array([(row["estimate"], row["std_error"]) for row in rows]).T
    mean = np.average(estimates, weights=errors**-2)
    return float(chdtrc(len(rows) - 1, (((estimates - mean) / errors) ** 2).sum()))


def window_row(first: date, last: date) -> Row:
    return {"window_start": str(first), "window_end": str(last)}


def cohort_rows(study: Study, by_cohort: list[Estimate | None], shift: float) -> list[Row]:
    assert study.windows
    rows = [
        window_row(first, last) | row
        for (first, last), found in zip(study.windows.cohorts, by_cohort, strict=True)
        if (row := part_row(study, found, shift))
    ]
    drift = {"drift_p_value": drift_p_value(rows)}
    return [row | drift for row in rows]
