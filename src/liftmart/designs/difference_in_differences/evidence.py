"""The curve, the test of earlier trends, and how large a drift would undo the result."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from liftmart.designs.difference_in_differences.cells import Effects
from liftmart.doubts import Doubt
from liftmart.findings import Row
from liftmart.inference import cautions
from liftmart.inference.bands import REFERENCE, band_factor, largest_by_chance, with_band
from liftmart.inference.cohorts import drift_p_value
from liftmart.inference.estimate import Estimate
from liftmart.inference.segments import part_row
from liftmart.limits import MIN_DESCRIBED_CUSTOMERS
from liftmart.passes.study import Study
from liftmart.text import rounded_number

METHOD = "difference_in_differences"
FALSE_ALARMS = 0.01
FAR_APART = 3.0  # standard deviations


@dataclass(frozen=True)
class Evidence:
    study: Study
    effects: Effects
    headline: Estimate
    exposure: float  # what a drift of 1 in each period adds to the headline
    from_last_period: bool  # changes are measured from period -1, and not from all before

    @cached_property
    def _earlier(self) -> dict[int, Estimate]:
        return {period: one for period, one in self.effects.by_period.items() if period < 0}

    def _combined(self, weights: np.ndarray) -> Estimate:
        """A sum of the periods' effects, with these weights on the first few."""
        size, parts = len(weights), list(self.effects.by_period.values())
        variance = weights @ self.effects.covariance[:size, :size] @ weights
        freedom = min(one.degrees_of_freedom for one, w in zip(parts, weights, strict=False) if w)
        value = weights @ [one.value for one in parts[:size]]
        return Estimate(value, np.sqrt(max(variance, 1e-300)), 0, 0, freedom)

    @cached_property
    def _drift(self) -> Estimate | None:
        """The slope of a line through the earlier periods."""
        sizes = {period: one.n_treated for period, one in self._earlier.items()}
        sizes |= {-1: self.headline.n_treated} if self.from_last_period else {}
        if len(sizes) < 2:
            return None
        periods, weights = np.array(list(sizes.items())).T
        centred = periods - np.average(periods, weights=weights)
        return self._combined((weights * centred / (weights @ centred**2))[: len(self._earlier)])

    @cached_property
    def _p_value(self) -> float | None:
        """Against both a steady drift and a gap in any one period, so twice the smaller."""
        if not self._drift:
            return None
        size = len(self._earlier)
        largest = -ndtri(min(one.row()["p_value"] for one in self._earlier.values()) / 2)
        of_any = (largest_by_chance(self.effects.covariance[:size, :size]) > largest).mean()
        return float(min(1, 2 * of_any, 2 * self._drift.row()["p_value"]))

    def checks(self) -> Row:
        found, drift = self.headline, self._drift.interval() if self._drift else {}
        margin = max(abs(found.value) - found.critical_value * found.std_error, 0)
        return {
            "n_earlier_periods": len(self._earlier),
            "p_value": self._p_value,
            "earlier_drift": drift.get("estimate"),
            "earlier_drift_ci_low": drift.get("ci_low"),
            "earlier_drift_ci_high": drift.get("ci_high"),
            "drift_to_undo": found.value / self.exposure,
            "drift_to_blur": np.sign(found.value) * margin / self.exposure,
        }

    def doubts(self) -> Iterator[Doubt]:
        if self._drift and self._p_value is not None and self._p_value < FALSE_ALARMS:
            values, sizes = np.array([(e.value, e.n_treated) for e in self._earlier.values()]).T
            gap = np.sqrt(np.average(values**2, weights=sizes))
            gap *= 1 if self.from_last_period else np.sqrt(self.exposure)
            reach = max(abs(self._drift.value) * self.exposure, gap)
            yield Doubt(
                code="earlier_trends",
                message="Takers and controls were already moving apart before the action. If that"
                f" went on, it would move the estimate by about {rounded_number(reach)}.",
                remedy="Look at the periods before 0 in effect_curve. Add the features that explain"
                " the drift, or date the action earlier if customers saw it coming.",
                could_move_by=reach,
            )
        if self.effects.stretch > FAR_APART:
            yield Doubt(
                code="unlike_any_control",
                message="The takers' features lie far outside those of the controls, so their trend"
                " without the action is a guess.",
                remedy="Include controls who are like them, or name fewer features.",
            )
        yield from cautions.about_precision(self.study, self.headline)

    def curve(self, unit: str) -> list[Row]:
        by_period = self.effects.by_period
        if not by_period:
            return []
        factor, rows = band_factor(self.effects.covariance), {}
        periods = np.array(list(by_period))
        for place, (period, found) in enumerate(by_period.items(), start=1):
            row = with_band(found, factor) | {"n_treated": found.n_treated}
            if period >= 0 and (periods[:place] >= 0).sum() == period + 1:
                total = self._combined((periods[:place] >= 0).astype(float)).interval()
                row["running_total"] = total["estimate"]
                row |= {f"running_total_{end}": total[end] for end in ("ci_low", "ci_high")}
            if found.n_treated >= min(MIN_DESCRIBED_CUSTOMERS, self.headline.n_treated):
                rows[period] = row
        if self.from_last_period:
            rows[-1] = REFERENCE | {"n_treated": self.headline.n_treated}
        about = {"period_unit": unit, "is_balance_check": False, "status": "ok"}
        return [about | {"period": period} | rows[period] for period in sorted(rows)]

    def cohorts(self, names: list[Row]) -> list[Row]:
        rows = [
            name | row
            for name, found in zip(names, self.effects.by_cohort, strict=True)
            if (row := part_row(self.study, found))
        ]
        drift = {"drift_p_value": drift_p_value(rows)}
        return [row | drift for row in rows]
