"""The keys of an experiment: a table in which chance decided who got what."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import Discriminator, Field, Tag, model_validator

from liftmart.limits import MAX_OUTCOMES
from liftmart.spec.analyses import WEIGHT, Ratio, TableSpec, one_or_more
from liftmart.spec.keys import Name
from liftmart.spec.model_keys import Weighting

ROUNDING = 0.02

Target = Annotated[
    Annotated[Name, Tag("str")] | Annotated[Ratio, Tag("object")],
    Discriminator(lambda given: "object" if isinstance(given, dict | Ratio) else "str"),
]
Share = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class ExperimentSpec(TableSpec):
    role_keys = (WEIGHT, "probability_column")

    design: Literal["experiment"] = Field(description="Chance decided who got what.")
    target_column: Annotated[
        list[Target], one_or_more(str | Ratio), Field(min_length=1, max_length=MAX_OUTCOMES)
    ] = Field(  # type: ignore[assignment]
        description='The outcome: a column, a ratio such as {"ratio": ["spend", "orders"]}, or'
        " a list of these."
    )
    weighting: Weighting = Field(
        Weighting(estimand="ATE"), description="An experiment always gives the ATE."
    )
    assignment_shares: dict[Name, Share] | None = Field(
        None,
        description="The planned share of each arm, as fractions, percentages or whole numbers."
        " Without it the arms' sizes are not checked.",
    )
    probability_column: Name | None = Field(
        None,
        description="Give this instead if the chances differ between rows. It holds each row's"
        " chance of the arm that it got or, with two arms, of being treated.",
    )

    @model_validator(mode="before")
    @classmethod
    def _explain_shares(cls, given: Any) -> Any:
        shares = given.get("assignment_shares") if isinstance(given, dict) else None
        if not isinstance(shares, dict | None):
            raise ValueError(
                "assignment_shares names each value of the treatment column with its share, such"
                ' as {"control": 0.2, "offer": 0.8}.'
            )
        if shares:  # in Python, an arm may be written as 0 or True
            return given | {"assignment_shares": {str(arm): share for arm, share in shares.items()}}
        return given

    @model_validator(mode="after")
    def _check_experiment(self) -> Self:
        if self.assignment_shares and self.probability_column:
            raise ValueError("give assignment_shares or probability_column, not both.")
        if self.probability_column and len(self.treatment_column) > 1:
            raise ValueError("probability_column goes with one treatment_column.")
        if shares := list((self.assignment_shares or {}).values()):
            is_whole = any(math.isclose(sum(shares), one, rel_tol=ROUNDING) for one in (1, 100))
            if not (is_whole or all(float(share).is_integer() for share in shares)):
                raise ValueError(
                    f"assignment_shares add up to {sum(shares):g}. Make that 1 or 100."
                )
        unneeded = {
            "a propensity_model": any(s.stage == "propensity_model" for s in self.model_stages),
            "trimming": self.trimming.alpha,
            "ci_po": self.ci_po,
            "pca_kmeans": self.heterogeneity.method == "pca_kmeans",
            "the estimand ATT": self.estimand == "ATT",
        }
        for name in filter(unneeded.get, unneeded):
            raise ValueError(
                f"an experiment has known chances and estimates the ATE, so leave out {name}."
            )
        return self

    @property
    def ratios(self) -> list[Ratio]:
        return [target for target in self.target_column if isinstance(target, Ratio)]
