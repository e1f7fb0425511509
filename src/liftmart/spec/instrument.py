"""The keys of an instrument: an offer that was left to chance, and an action that was chosen."""

from typing import Literal, Self

from pydantic import Field, model_validator

from liftmart.spec.analyses import WEIGHT, TableSpec, refuse_customer_keys
from liftmart.spec.keys import Name


class InstrumentSpec(TableSpec):
    role_keys = (WEIGHT, "instrument_column")

    design: Literal["instrument"] = Field(
        description="Chance decided who got an offer, and customers chose whether to act."
    )
    instrument_column: Name = Field(description="Who got the offer. It must have two values.")

    @model_validator(mode="after")
    def _check_instrument(self) -> Self:
        refuse_customer_keys(self)
        if len(self.treatment_column) > 1:
            raise ValueError(
                "one offer can't tell the effects of several actions apart. Give one"
                " treatment_column."
            )
        return self
