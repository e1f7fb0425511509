"""The analysis of the raw logs."""

from collections import Counter
from datetime import date
from operator import not_
from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Discriminator, Field, Tag, model_validator

from liftmart.limits import MAX_ACTIONS, MAX_DATES, MAX_MADE_UP, MAX_OUTCOMES
from liftmart.spec.actions import PURCHASE, Action, Measure
from liftmart.spec.analyses import (
    DEFAULT_DESIGN,
    Analysis,
    Day,
    Days,
    TableSpec,
    one_or_more,
    refuse_customer_keys,
)
from liftmart.spec.keys import Keys, Name

DATED_HORIZON = 365
LATEST = "latest"


class Placebo(Keys):
    shift_days: Days = Field(
        description="How far back to move. It must be at least the action window plus the"
        " longest horizon, which is the default."
    )


class Between(Keys):
    """The first and the last day on which a window may start."""

    model_config = ConfigDict(serialize_by_alias=True)

    first: Day | None = Field(
        None, alias="from", description="The first day on which a window may start."
    )
    until: Day | None = Field(None, description="The last day on which one may start.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.first and self.until and self.until < self.first:
            raise ValueError(f"until, {self.until}, is before from, {self.first}.")
        return self


def _form_of_as_of(given: Any) -> str:
    if isinstance(given, dict | Between):
        return "as-object"
    return "as-word" if isinstance(given, str) and given.isalpha() else "as-dates"


def _word_or_object(given: Any) -> str:
    return "as-object" if isinstance(given, dict | Keys) else "as-word"


Dates = Annotated[list[Day], one_or_more(date), Field(min_length=1, max_length=MAX_DATES)]
AsOf = Annotated[
    Annotated[Dates, Tag("as-dates")]
    | Annotated[Literal["latest"], Tag("as-word")]
    | Annotated[Between, Tag("as-object")],
    Discriminator(_form_of_as_of),
]
EventOutcome = Annotated[
    Annotated[Literal["spend", "orders", "profit", "retained"], Tag("as-word")]
    | Annotated[Measure, Tag("as-object")],
    Discriminator(_word_or_object),
]
KnownToDoNothing = Annotated[
    Annotated[Name, Tag("as-word")] | Annotated[Action, Tag("as-object")],
    Discriminator(_word_or_object),
]
NegativeControls = Annotated[
    Annotated[int, Field(ge=0, le=MAX_MADE_UP), Tag("as-number")]
    | Annotated[list[KnownToDoNothing], Field(max_length=MAX_ACTIONS), Tag("as-list")],
    Discriminator(lambda given: "as-list" if isinstance(given, list) else "as-number"),
]
Horizons = Annotated[list[Days], one_or_more(int), Field(min_length=1, max_length=16)]


class EventSpec(Analysis):
    as_of: AsOf | None = Field(
        None,
        description='When the action windows start: "latest", a date, a list of dates that are'
        " each a run, or an object with from and until. Default: every window that fits.",
    )
    actions: Annotated[list[Action], Field(min_length=1, max_length=MAX_ACTIONS)] = Field(
        description="What the customers did."
    )
    lookback_days: Days = Field(365, description="How far back the features look.")
    action_window_days: Days = Field(
        30, description="The action must happen within this many days of as_of."
    )
    horizon_days: Horizons | None = Field(
        None,
        description="The days over which the outcome is added up: a number or a list. Default:"
        " one that fits the data, or 365 where as_of is a date.",
    )
    outcomes: Annotated[
        list[EventOutcome], one_or_more(EventOutcome), Field(min_length=1, max_length=MAX_OUTCOMES)
    ] = Field(
        ["spend"], description="spend, orders, profit, retained, or objects for other outcomes."
    )
    curve_period: Literal["week", "month"] | None = Field(
        None,
        description="The step of effect_curve: week or month. Default: weeks for a horizon of"
        " up to half a year.",
    )
    negative_controls: NegativeControls = Field(
        0, description="A number of made-up actions, or real ones that are known to do nothing."
    )
    population: Name | None = Field(
        None, description="A table of the customer_ids to study. Default: everyone."
    )
    data_complete_through: Day | None = Field(
        None,
        description="The last day with complete data. Give it to confirm that thin last days"
        " are complete. Default: the last full day.",
    )
    placebo: bool | Placebo = Field(
        False,
        description="Repeats the study in an earlier period, where it should find nothing:"
        " true, or an object with shift_days.",
    )
    compare_with: Literal["difference_in_differences"] | None = Field(
        None,
        exclude_if=not_,
        description="difference_in_differences, to set that design beside the default one.",
    )
    features: list[Name] = Field(
        [],
        exclude_if=not_,
        description="Columns of an undated customers table that no action can change, such as"
        " the year of birth, and predicted attributes to adjust for. Names may have * in them.",
    )
    exclude_features: list[Name] = Field(
        [], description="Columns of customers not to adjust for; * is a wildcard.", exclude_if=not_
    )

    @model_validator(mode="before")
    @classmethod
    def _fill_in_horizon(cls, given: Any) -> Any:
        is_open = isinstance(given, dict) and given.get("horizon_days") is None
        if is_open and given.get("as_of") and _form_of_as_of(given["as_of"]) == "as-dates":
            return given | {"horizon_days": DATED_HORIZON}
        return given

    @model_validator(mode="before")
    @classmethod
    def _fill_in_design(cls, given: Any) -> Any:
        actions = given.get("actions") if isinstance(given, dict) else None
        if isinstance(actions, list) and any(
            isinstance(a, dict) and a.get("dose") for a in actions
        ):
            return {"design": "dose"} | given
        return given

    @model_validator(mode="after")
    def _check_design(self) -> Self:
        if any(bool(action.dose) != (self.design == "dose") for action in self.actions):
            raise ValueError(
                'actions: with "design": "dose" every action needs a dose, and with another design'
                " none may have one. Put the two kinds in specs of their own."
            )
        if self.targeting and self.targeting.table:
            raise ValueError(
                "targeting: an event spec decides for everyone who is eligible today, so leave out"
                " table. To narrow that down, give population."
            )
        if self.design != DEFAULT_DESIGN:
            refuse_customer_keys(self)
            for name in (
                "negative_controls",
                "placebo",
                *["compare_with"] * (self.design == "dose"),
            ):
                if getattr(self, name):
                    raise ValueError(
                        f"{name} does not go with the design {self.design}. Leave it out."
                    )
        return self

    @model_validator(mode="after")
    def _check(self) -> Self:
        outcomes = (one if isinstance(one, str) else one.label for one in self.outcomes)
        for key, names in (("actions", (a.label for a in self.actions)), ("outcomes", outcomes)):
            name, count = Counter(names).most_common(1)[0]
            if count > 1:
                raise ValueError(
                    f"{key}: {name.removeprefix(PURCHASE)!r} is listed twice, so two results would"
                    " share a name. Give an action another name, or leave one out."
                )
        if self.asks_for_own and all(action.event for action in self.actions):
            raise ValueError(
                'outcomes: "own" is the category of a first_purchase_in action, and there is none.'
                " Name the category."
            )
        if any(action.is_each for action in self._listed_controls):
            raise ValueError('negative_controls: name each action, not "*".')
        if self.horizon_days:
            self.placebo_shift(max(self.horizon_days))
        return self

    def placebo_shift(self, horizon: int) -> int | None:
        span = self.action_window_days + horizon
        if not isinstance(self.placebo, Placebo):
            return span if self.placebo else None
        if self.placebo.shift_days < span:
            raise ValueError(
                f"placebo.shift_days must be at least {span}, the action window plus the"
                " longest horizon, so that the placebo's outcome ends by the real as_of."
            )
        return self.placebo.shift_days

    @property
    def dates(self) -> list[date]:
        """Empty where the data decides the windows."""
        return self.as_of if isinstance(self.as_of, list) else []

    @property
    def pools(self) -> bool:
        return not self.dates and self.as_of != LATEST

    @property
    def measures(self) -> list[Measure]:
        return [outcome for outcome in self.outcomes if isinstance(outcome, Measure)]

    @property
    def asks_for_own(self) -> bool:
        return any(measure.is_own for measure in self.measures)

    @property
    def n_made_up(self) -> int:
        return self.negative_controls if isinstance(self.negative_controls, int) else 0

    def _action_named(self, name: str) -> Action:
        """It has the settings of a "*" that covers it."""
        key = "first_purchase_in" if name.startswith(PURCHASE) else "event"
        each = next((a for a in self.actions if a.is_each and getattr(a, key)), None)
        value = {key: [name.removeprefix(PURCHASE)], "min_customers": None}
        return each.model_copy(update=value) if each else Action.model_validate(value)

    @property
    def _listed_controls(self) -> list[Action]:
        listed = self.negative_controls if isinstance(self.negative_controls, list) else []
        return [self._action_named(one) if isinstance(one, str) else one for one in listed]

    @property
    def control_names(self) -> set[str]:
        return {action.label for action in self._listed_controls}

    @property
    def all_actions(self) -> list[Action]:
        """With the real negative controls."""
        named = {action.label: action for action in self.actions}
        for action in self._listed_controls:
            named.setdefault(action.label, action)
        return list(named.values())

    @property
    def purchase_columns(self) -> set[str]:
        asking: list[Action | Measure] = [*self.all_actions, *self.measures]
        return {one.purchase_column for one in asking if one.purchase_column}


AnalysisSpec = TableSpec | EventSpec
