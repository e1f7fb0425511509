"""Weighted least squares in two passes, for some combinations of the coefficients."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from liftmart.arrays import Array
from liftmart.designs.dose.residuals import Dosed
from liftmart.inference.sandwich import Sandwich, spread
from liftmart.passes.steps import Steps


class Columns(NamedTuple):
    x: Array  # (columns, rows)
    y: Array
    weight: Array


def regress(
    columns_of: Callable[[Dosed], Columns],
    wanted: Array,
    more_influence: Callable[[Dosed, Array], Array] | None = None,
) -> Steps[tuple[Array, Sandwich]]:
    """The coefficients, and the errors of `wanted` times them."""

    def normal_equations(dosed: Dosed) -> tuple[Array, Array]:
        x, y, weight = columns_of(dosed)
        return (x * weight) @ x.T, x @ (weight * y)

    gram, moment = yield normal_equations
    size = np.sqrt(np.diag(gram)) + 1e-150
    bread = (
        np.linalg.pinv(gram / size / size[:, None], 1e-11, hermitian=True) / size / size[:, None]
    )
    coefficients, pull = bread @ moment, wanted @ bread
    whole = np.maximum(np.vecdot(pull, wanted), 1e-300)[:, None]

    def influences(dosed: Dosed) -> dict[str, Any]:
        x, y, weight = columns_of(dosed)
        lever = pull @ x
        influence = lever * (weight * (y - coefficients @ x))
        if more_influence:
            influence += more_influence(dosed, coefficients)
        return spread(dosed.rows, influence[None], (weight * lever**2 / whole)[None])

    return coefficients, Sandwich(wanted @ coefficients, (yield influences))
