"""The keys of a difference in differences: a table with a row for each unit and period."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from liftmart.limits import MAX_ACTIONS
from liftmart.spec.analyses import WEIGHT, TableSpec, one_or_more, refuse_customer_keys
from liftmart.spec.keys import Name
from liftmart.spec.learners import family

ControlGroup = Literal["not_yet_treated", "never_treated"]
MissingPeriods = Literal["zero", "unknown"] | None


class PanelSpec(TableSpec):
    role_keys = (WEIGHT, "time_column", "first_treated_column")

    design: Literal["difference_in_differences"] = Field(
        description="The table has a row for each unit and period."
    )
    id_column: Name = Field(description="The unit, such as a store or a customer.")
    time_column: Name = Field(description="The period: a number, a date, or text such as 2024-03.")
    treatment_column: Annotated[list[Name], one_or_more(str), Field(max_length=MAX_ACTIONS)] = (
        Field(
            [], description="1 in the periods in which a unit has the action, and 0 in the others."
        )
    )
    first_treated_column: Name | None = Field(
        None, description="Or the period in which each unit began: 0 or blank for never."
    )
    control_group: ControlGroup = Field(
        "not_yet_treated",
        description="not_yet_treated uses units that begin later as controls until then."
        " never_treated does not.",
    )
    missing_periods: MissingPeriods = Field(
        None,
        description="zero if a period with no row had an outcome of zero, or unknown. liftmart"
        " asks if it matters.",
    )

    @model_validator(mode="after")
    def _check_panel(self) -> Self:
        refuse_customer_keys(self)
        if bool(self.treatment_column) == bool(self.first_treated_column):
            raise ValueError("give exactly one of treatment_column and first_treated_column.")
        if self.first_treated_column and self.control_value is not None:
            raise ValueError("control_value goes with treatment_column.")
        if self.missing_periods == "zero" and self.treatment_column:
            raise ValueError(
                '"missing_periods": "zero" needs first_treated_column, since a period with no row'
                " does not say whether the unit had begun."
            )
        for stage in (self.learner(classifies) for classifies in (False, True)):
            if family(stage.algorithm, stage.hyperparams) == "spark":
                raise ValueError(f"this design can't use {stage.algorithm}. Try lightgbm.")
        return self
