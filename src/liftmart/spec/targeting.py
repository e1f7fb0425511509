"""The keys that ask for a list of whom to give which action."""

import math
from operator import not_
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from liftmart.spec.keys import Keys, Name

Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]
COST = "cost:"  # and a column's name, as a role


class SeedRow(Keys):
    action: str | None
    outcome: str | None
    cost_per_taker: float | None
    margin_rate: float | None


class Targeting(Keys):
    outcome: Name | None = Field(None, description="The outcome to raise. Default: the first.")
    value_per_unit: float | None = Field(
        None,
        allow_inf_nan=False,
        description="The profit in one unit of it. Default: the cost seed's margin_rate, or 1.",
    )
    cost: Amount | Name | dict[Name, Amount | Name] | None = Field(
        None,
        description="Of treating one customer: a number or a column, or one for each action."
        " Default: the cost seed's cost_per_taker, or 0.",
    )
    budget: Amount | None = Field(None, description="The most that the whole list may cost.")
    table: Name | None = Field(None, description="Other customers to decide for.")
    holdout: float = Field(
        0, ge=0, le=0.5, description="The share of the list to hold back at random, to measure it."
    )
    seed_rows: list[SeedRow] = Field(
        [], description="liftmart fills this in from the cost seed.", exclude_if=not_
    )

    @model_validator(mode="before")
    @classmethod
    def _explain_costs(cls, given: Any) -> Any:
        cost = given.get("cost") if isinstance(given, dict) else None
        for one in cost.values() if isinstance(cost, dict) else [cost or 0]:
            if not (isinstance(one, str) or (type(one) in (int, float) and 0 <= one < math.inf)):
                raise ValueError(f"a cost is a number from 0 up, or a column's name, not {one!r}.")
        if isinstance(cost, dict):  # in Python, an arm may be written as 1
            return given | {"cost": {str(action): one for action, one in cost.items()}}
        return given

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.value_per_unit == 0:
            raise ValueError("value_per_unit can't be 0. Make it negative for an outcome to lower.")
        return self

    @property
    def cost_roles(self) -> dict[str, str]:
        given = self.cost.values() if isinstance(self.cost, dict) else [self.cost]
        return {COST + name: name for name in given if isinstance(name, str)}
