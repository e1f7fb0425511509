"""The keys of a dose: an action that is an amount, such as the size of a discount."""

from typing import Literal, Self

from pydantic import Field, model_validator

from liftmart.spec.analyses import TableSpec, refuse_customer_keys


class DoseSpec(TableSpec):
    design: Literal["dose"] = Field(
        description="The treatment column is an amount, with 0 for none."
    )

    @model_validator(mode="after")
    def _check_dose(self) -> Self:
        refuse_customer_keys(self)
        if self.control_value is not None:
            raise ValueError("a dose is a number and has no control_value. Write 0 for none.")
        return self
