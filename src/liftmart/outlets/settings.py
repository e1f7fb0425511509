"""The `publish` key of a profile."""

import re
from typing import Any, Literal, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field, SecretStr, ValidationError, model_validator

from liftmart.contracts import contracts
from liftmart.errors import LiftmartError, nearest

LABEL = re.compile(r"Published by liftmart \((?P<warehouse>\w*)/\w*\)")


class Stamp(NamedTuple):
    warehouse: str  # empty until it has a run
    state: str

    @property
    def label(self) -> str:
        return f"Published by liftmart ({self.warehouse}/{self.state})"


class Outlet(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    to: Literal["delta", "iceberg", "postgres"]
    schema_name: str = Field(alias="schema", min_length=1)
    url: SecretStr | None = None
    take_over: bool = False
    marts: list[str] = Field(default_factory=lambda: sorted(contracts()), min_length=1)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.to == "postgres") != (self.url is not None):
            raise ValueError("postgres needs a url, and delta and iceberg take none.")
        for mart in self.marts:
            if mart not in contracts():
                raise ValueError(f"there is no mart {mart!r}.{nearest(mart, contracts())}")
        return self

    @property
    def label(self) -> str:
        kind = "PostgreSQL" if self.to == "postgres" else self.to.title()
        return f"the {kind} schema {self.schema_name}"

    def is_due(self, mart: str, label: str, stamp: Stamp) -> bool:
        """For a table that is there, and carries this label. Raises unless it may be replaced."""
        if not (found := LABEL.search(label)):
            raise LiftmartError(
                f"It has a table or view {mart} that liftmart did not publish, which is left alone."
                " Name another schema under publish in profiles.yml, or drop it."
            )
        if found["warehouse"] not in ("", stamp.warehouse) and not self.take_over:
            raise LiftmartError(
                f"Its table {mart} has the results of another liftmart warehouse, and is left"
                " alone. Name another schema under publish in profiles.yml. If this warehouse is"
                " meant to replace that one, add take_over: true there."
            )
        return found[0] != stamp.label


def read_outlets(entries: list[dict[str, Any]]) -> list[Outlet]:
    try:
        return [Outlet.model_validate(entry) for entry in entries]
    except ValidationError as error:  # its own text would show the url's password
        first = error.errors()[0]
        place = ": ".join(["publish", *map(str, first["loc"])])
        raise LiftmartError(
            f"profiles.yml: {place}: {first['msg'].removeprefix('Value error, ')}"
        ) from None
