"""An estimate with its uncertainty."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtr, stdtrit

from liftmart.findings import Row


@dataclass(frozen=True)
class Estimate:
    value: float
    std_error: float
    n_treated: int
    n_control: int
    degrees_of_freedom: float = np.inf
    variance_floored: bool = False
    largest_share: float = 0.0  # of the variance, from one customer or cluster
    widening: float = 1.0  # a factor that the standard error includes
    fewest_units: int = 0  # the customers or clusters of the arm with fewer

    @property
    def critical_value(self) -> float:
        return float(stdtrit(self.degrees_of_freedom, 0.975))

    @property
    def is_sound(self) -> bool:
        return bool(np.isfinite(self.value) and 0 < self.std_error < np.inf)

    def moved(self, shift: float) -> Estimate:
        return replace(self, value=self.value + shift)

    def widened(self, factor: float) -> Estimate:
        return replace(self, std_error=self.std_error * factor, widening=self.widening * factor)

    def interval(self) -> Row:
        reach = self.critical_value * self.std_error
        return {
            "estimate": self.value,
            "std_error": self.std_error,
            "ci_low": self.value - reach,
            "ci_high": self.value + reach,
        }

    def row(self) -> Row:
        return self.interval() | {
            "p_value": float(2 * stdtr(self.degrees_of_freedom, -abs(self.value / self.std_error))),
            "n_treated": self.n_treated,
            "n_control": self.n_control,
            "variance_floored": self.variance_floored,
        }
