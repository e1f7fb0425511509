"""The `publish` key of a profile."""

from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, SecretStr, ValidationError, model_validator

from liftmart.contracts import contracts
from liftmart.errors import LiftmartError, nearest


class Outlet(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    to: Literal["delta", "iceberg", "postgres"]
    schema_name: str = Field(alias="schema", min_length=1)
    url: SecretStr | None = None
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

    def taken(self, mart: str) -> LiftmartError:
        return LiftmartError(
            f"There is a table or view {mart} in {self.label} that liftmart did not publish, so it"
            " is left alone. Name another schema under publish in profiles.yml, or drop it."
        )


def read_outlets(entries: list[dict[str, Any]]) -> list[Outlet]:
    try:
        return [Outlet.model_validate(entry) for entry in entries]
    except ValidationError as error:  # its own text would show the url's password
        first = error.errors()[0]
        place = ": ".join(["publish", *map(str, first["loc"])])
        raise LiftmartError(
            f"profiles.yml: {place}: {first['msg'].removeprefix('Value error, ')}"
        ) from None
