"""What every analysis has, and the analysis of a table."""

import re
from datetime import date
from operator import not_
from typing import Annotated, Any, ClassVar, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from liftmart.limits import MAX_ACTIONS, MAX_OUTCOMES
from liftmart.spec.keys import Keys, Name
from liftmart.spec.learners import takes_weights
from liftmart.spec.model_keys import ModelKeys

DEFAULT_DESIGN = "observational"
WEIGHT = "weight_column"
WHICH_DESIGN = 'See "Which design?" in docs/designs.md.'


def _distinct_list(value: Any) -> Any:
    values = value if isinstance(value, list) else [value]
    if len({repr(item) for item in values}) < len(values):
        raise ValueError("a value is listed twice.")
    return values


def _iso_date(value: Any) -> Any:
    try:
        return date.fromisoformat(re.sub("[/.]", "-", value)) if isinstance(value, str) else value
    except ValueError:
        raise ValueError(f"{value!r} is not a date written as YYYY-MM-DD.") from None


def _plausible(day: date) -> date:
    if not 1900 <= day.year < 2200:
        raise ValueError(f"{day} is not between the years 1900 and 2199. Give a date in your data.")
    return day


def _whole(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def one_or_more(kind: Any) -> BeforeValidator:
    return BeforeValidator(_distinct_list, json_schema_input_type=kind | list[kind])


Day = Annotated[date, BeforeValidator(_iso_date), AfterValidator(_plausible)]
Days = Annotated[int, Field(ge=1, le=36_500), BeforeValidator(_whole)]
Names = Annotated[list[Name], one_or_more(str), Field(min_length=1)]


class Analysis(ModelKeys):
    json_schema: str | None = Field(None, alias="$schema", exclude=True)
    analysis_name: Name = Field(description="Any text. It names the results in every mart.")
    design: str = Field(
        DEFAULT_DESIGN,
        exclude_if=lambda name: name == DEFAULT_DESIGN,
        description="How a cause is told from a coincidence: observational, experiment,"
        " difference_in_differences, instrument or dose.",
    )


class Ratio(Keys):
    """A target such as spend for each order: one column's total over another's."""

    ratio: Annotated[list[Name], Field(min_length=2, max_length=2)] = Field(
        description="The column on top, and the column below."
    )
    name: Name | None = Field(None, description='Its name in the marts. Default: "spend/orders".')

    @property
    def label(self) -> str:
        return self.name or "/".join(self.ratio)


class TableSpec(Analysis):
    """An analysis of a table that already has one row per unit."""

    role_keys: ClassVar[tuple[str, ...]] = (WEIGHT,)

    table: Name = Field(description="A loaded table, one of your dbt models, or schema.table.")
    target_column: Annotated[Names, Field(max_length=MAX_OUTCOMES)] = Field(
        description="The outcome: one column or a list. Each holds numbers, or yes and no."
    )
    treatment_column: Annotated[Names, Field(max_length=MAX_ACTIONS)] = Field(
        description="The action: one column or a list, with 1 and 0, true and false, or yes and"
        " no. Each column's takers are compared with all its other rows."
    )
    id_column: Name | None = Field(
        None, description="The customer's id. Without it, an id is made from each row's values."
    )
    control_value: str | bool | int | float | None = Field(
        None,
        description="The value that means no action, if the treatment column has other values"
        " than yes and no. Each other value is then an action, and is compared with this one"
        " alone.",
    )
    features: list[Name] | None = Field(
        None,
        description="The columns to adjust for. Each must have been measured before the action."
        " Names may have * in them. Default: every other column.",
    )
    exclude_features: list[Name] = Field(
        [], description="The columns not to adjust for. Names may have * in them."
    )
    missing_values: dict[Name, list[float | str]] = Field(
        {},
        exclude_if=not_,
        description='For any column, the values that mean missing, such as {"spend": [-999]}.',
    )
    weight_column: Name | None = Field(
        None, description="How many customers each row of a sample stands for.", exclude_if=not_
    )
    features_as_of: Day | None = Field(
        None,
        exclude_if=not_,
        description="The date before which nobody had acted. It is needed only to use a"
        " predicted attribute.",
    )

    @model_validator(mode="after")
    def _check_weights(self) -> Self:
        if self.weight_column and (self.ci_po or self.heterogeneity.method == "pca_kmeans"):
            raise ValueError("ci_po and pca_kmeans take no weights. Leave out one or the other.")
        for name in (self.learner(classifies).algorithm for classifies in (False, True)):
            if self.weight_column and not takes_weights(name):
                raise ValueError(f"{name} can't learn from weights. Choose another algorithm.")
        return self

    @property
    def named_columns(self) -> set[str]:
        keys = (self.id_column, self.cluster_column, *self.role_columns.values())
        lists = (self.treatment_column, self.features or [], self.segments or [])
        return {*filter(None, keys), *(name for names in lists for name in names)}

    @property
    def ratios(self) -> list[Ratio]:
        return []

    @property
    def role_columns(self) -> dict[str, str]:
        """The other columns that the design needs in its blocks, by their keys in the spec."""
        own = {key: name for key in self.role_keys if (name := getattr(self, key))}
        return own | (self.targeting.cost_roles if self.targeting else {})


def refuse_customer_keys(spec: Analysis) -> None:
    """For the designs that give averages alone."""
    unneeded = {
        "ci_po": spec.ci_po,
        "targeting": spec.targeting,
        "score_all_customers": spec.score_all_customers,
        "pca_kmeans": spec.heterogeneity.method == "pca_kmeans",
        "weighting": spec.estimand != "ATT",
    }
    for name in filter(unneeded.get, unneeded):
        raise ValueError(f"{name} does not go with the design {spec.design}. Leave it out.")
