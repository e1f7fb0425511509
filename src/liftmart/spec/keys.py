"""What every object in a spec has in common."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, model_validator

from liftmart.errors import nearest

Name = Annotated[str, Field(min_length=1, max_length=500)]


class Keys(BaseModel):
    """A JSON object in a spec, with no unknown keys and no coercion between types."""

    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        if isinstance(given, dict):
            valid = [field.alias or name for name, field in cls.model_fields.items()]
            unknown = [
                f"unknown key {key!r}.{nearest(str(key), valid)}"
                for key in given
                if key not in valid
            ]
            if unknown:
                raise ValueError(" ".join(unknown))
        return given
