"""What an event spec asks about: what customers did, and what it may have changed."""

from operator import not_
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, PlainSerializer, model_validator

from liftmart.spec.analyses import one_or_more
from liftmart.spec.keys import Keys, Name

PURCHASE = "first_purchase_in:"
OWN = "own"
MAX_VALUES = 1_000


def _star_alone(values: list[str]) -> list[str]:
    if "*" in values and len(values) > 1:
        raise ValueError('"*" stands alone, not in a list.')
    return values


Values = Annotated[
    list[Name],
    one_or_more(str),
    Field(min_length=1, max_length=MAX_VALUES),
    AfterValidator(_star_alone),
    PlainSerializer(lambda values: values if len(values) > 1 else values[0]),
]


class Action(Keys):
    event: Values | None = Field(
        None, description='An event_name; several that count as one; or "*" for each of them.'
    )
    first_purchase_in: Values | None = Field(
        None, description='A category; several that count as one; or "*" for each of them.'
    )
    name: Name | None = Field(
        None,
        description="Its name in the marts. Default: the event's, or one such as"
        " first_purchase_in:BAKERY.",
    )
    column: Name | None = Field(
        None,
        description="The column of transactions in which first_purchase_in looks. Default:"
        " category.",
    )
    occurrence: Literal["first", "any"] = Field(
        "first",
        description="first leaves out those who took the action before. any keeps them, and"
        " adjusts for it.",
    )
    comparison: Literal["active", "all"] | None = Field(
        None,
        description="all ignores shopping in the action window. active keeps only those who"
        " bought in it. Default: takers are compared with those who were as active up to the day"
        " of acting.",
    )
    outcome_starts: Literal["after_window", "action"] = Field(
        "after_window",
        description="after_window, or action to count from the very day. Use action for what is"
        " done to a customer, such as a mailing.",
    )
    dose: Name | None = Field(
        None, description="The column that says how much, such as a discount.", exclude_if=not_
    )
    min_customers: int | None = Field(
        None, ge=1, description='The fewest takers for which "*" makes an action. Default: 30.'
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.event is None) == (self.first_purchase_in is None):
            raise ValueError("an action needs exactly one of event and first_purchase_in.")
        if self.event and self.column:
            raise ValueError("column goes with first_purchase_in, not with event.")
        if self.min_customers and not self.is_each:
            raise ValueError('min_customers goes with "*".')
        if self.name and self.is_each:
            raise ValueError('name does not go with "*", which makes many actions.')
        if self.counts_from_action and (self.first_purchase_in or self.comparison == "active"):
            raise ValueError(
                '"outcome_starts": "action" is for what is done to a customer, such as a mailing.'
                ' With a purchase, or "comparison": "active", it would count the purchase that'
                " chose the customer as the effect. Leave it out."
            )
        return self

    @property
    def values(self) -> list[str]:
        return self.event or self.first_purchase_in or []

    @property
    def is_each(self) -> bool:
        return self.values == ["*"]

    @property
    def prefix(self) -> str:
        return "" if self.event else PURCHASE

    @property
    def label(self) -> str:
        return self.name or self.prefix + " or ".join(self.values)

    @property
    def counts_from_action(self) -> bool:
        return self.outcome_starts == "action"

    @property
    def dose_column(self) -> str | None:
        return self.dose and self.dose.lower()

    @property
    def purchase_column(self) -> str | None:
        return None if self.event else (self.column or "category").lower()


class Measure(Keys):
    """An outcome other than all spend, orders, profit and retention."""

    event: Name | None = Field(None, description="How often this event happens.")
    spend_in: Name | None = Field(None, description='Spend in a category, or the action\'s "own".')
    spend_outside: Name | None = Field(None, description="Spend in all the other categories.")
    table: Name | None = Field(None, description="A table with customer_id, a date and a number.")
    column: Name | None = Field(
        None, description="The table's number to add up; or where a category is, as in an action."
    )
    date_column: Name | None = Field(None, description="The table's date. Default: occurred_at.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if sum(map(bool, (self.event, self.spend_in, self.spend_outside, self.table))) != 1:
            raise ValueError(
                "an outcome needs exactly one of event, spend_in, spend_outside and table."
            )
        if self.table and not self.column:
            raise ValueError("table needs column, the number to add up.")
        if self.date_column and not self.table:
            raise ValueError("date_column goes with table.")
        if self.column and (self.event or self.is_own):
            raise ValueError('column goes with a table or a named category, not an event or "own".')
        return self

    @property
    def category(self) -> str | None:
        return self.spend_in or self.spend_outside

    @property
    def is_own(self) -> bool:
        return self.category == OWN

    @property
    def purchase_column(self) -> str | None:
        return (self.column or "category").lower() if self.category and not self.is_own else None

    @property
    def dated_by(self) -> str:
        return self.date_column or "occurred_at"

    @property
    def counted(self) -> str:
        """The name of what the SQL models add up for it."""
        if self.category:
            column = self.purchase_column or "category"
            return f"spend_in:{'' if column == 'category' else column + '='}{self.category}"
        return f"events:{self.event}" if self.event else f"sum:{self.table}.{self.column}"

    @property
    def label(self) -> str:
        outside = self.counted.replace("spend_in:", "spend_outside:", 1)
        return outside if self.spend_outside else self.counted
