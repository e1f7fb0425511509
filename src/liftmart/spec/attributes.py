"""The spec of a predicted attribute."""

from importlib.util import find_spec
from typing import Annotated, Literal

from pydantic import Field, field_validator

from liftmart.limits import MAX_FAMILIES
from liftmart.spec.analyses import Day, Days, Names, one_or_more
from liftmart.spec.keys import Keys, Name

Learner = Literal["logistic", "fusion", "lightgbm", "network"]
BUILT_IN_LEARNERS: list[Learner] = ["logistic", "fusion", "lightgbm"]


def installed_learners() -> list[Learner]:
    return [*BUILT_IN_LEARNERS, "network"] if find_spec("torch") else [*BUILT_IN_LEARNERS]


class Labels(Keys):
    table: Name = Field(description="A table with customer_id: loaded, or one of your models.")
    column: Name = Field(description="Two values, or a few. Null is unknown.")


class AttributeSpec(Keys):
    """An attribute that is known for some customers, to be predicted for all."""

    json_schema: str | None = Field(None, alias="$schema", exclude=True)
    attribute_name: Name = Field(description="Its name, by which other specs can use it.")
    labels: Labels = Field(
        description="The known values. There may be 2 to 20, each with 10 customers and one"
        " spelling."
    )
    as_of: Day = Field(
        description="Only behaviour before this date is used, and the rows of customers that"
        " have no valid_from."
    )
    tokens: Annotated[Names, Field(max_length=MAX_FAMILIES)] = Field(
        description="Up to 20 columns of transactions, events or customers. Write"
        " events.channel if the name is in two."
    )
    target_precision: float = Field(
        0.8, gt=0, lt=1, description="The share of each value's labels that must be right."
    )
    trusted_labels: Labels | None = Field(
        None,
        description="A random sample of known values. Learners, thresholds and the headline are"
        " then judged on these.",
    )
    lookback_days: Days = Field(365, description="How far back the logs are read.")
    learners: Annotated[list[Learner], one_or_more(Learner), Field(min_length=1)] = Field(
        default_factory=installed_learners,
        description="Any of logistic, fusion, lightgbm and network. The last needs PyTorch."
        " Default: all that are installed.",
    )
    min_token_customers: int = Field(
        3, ge=1, description="A token that fewer customers have is not used."
    )
    max_vocabulary: int = Field(
        100000, ge=1, description="The most tokens to keep from each column."
    )
    max_selected: int = Field(
        20000,
        ge=1,
        le=200000,
        description="The most tokens to keep in all, chosen by a chi-squared test.",
    )

    @field_validator("learners")
    @classmethod
    def _check_installed(cls, learners: list[Learner]) -> list[Learner]:
        if set(learners) - set(installed_learners()):
            raise ValueError("network needs PyTorch: install liftmart with its extra, network.")
        return learners

    @property
    def analysis_name(self) -> str:
        """Its name in the ledger, which attributes share with analyses."""
        return self.attribute_name

    @property
    def label_tables(self) -> list[Labels]:
        return [self.labels, *([self.trusted_labels] if self.trusted_labels else [])]
