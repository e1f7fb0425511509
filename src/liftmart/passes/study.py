"""What the blocks of one study hold, and what is to be estimated from them."""

from datetime import date
from typing import Any, Literal, NamedTuple

import numpy as np

from liftmart.arrays import Array, Stored
from liftmart.doubts import DataFault, Doubt
from liftmart.spec.analyses import WEIGHT
from liftmart.spec.learners import family
from liftmart.spec.model_keys import ModelKeys

FOLDS = 3
LIST = "list"  # as a period
CLUSTER, WINDOW = "cluster_column", "(window)"  # as codes


class Windows(Stored):
    """An event study's action windows. A row of its blocks is a customer in one of them."""

    as_of: list[date]
    control_shares: list[float]  # that were drawn
    cohort_of: list[int]
    cohorts: list[tuple[date, date]]  # the first and last day of those that are reported together
    curve_period: Literal["week", "month"] | None = None

    def control_share(self, window: Array) -> Array:
        return np.asarray(np.array(self.control_shares, np.float32)[window])


class Timing(Stored):
    """When the takers of an event study's comparison acted."""

    windows: list[int]
    window_days: int
    history_days: int  # before the first of them
    counts_from_action: bool = False
    of_newcomers: bool = False
    takings: int | None = None  # the measure that counts them, if the action can be repeated
    share_buying_first: float = 0.0  # of the takers, earlier on the day of the action
    beside: list[int] = []  # the numbers of other actions that may come on the same day


class Comparison(Stored):
    """One set of takers and controls. An action can have several, such as active and all."""

    action: str
    outcomes: list[int]
    population: str = "all"
    headline: bool = True
    # How takers are matched on their activity up to the day of acting, if they are.
    pacing: Literal["event", "purchase"] | None = None
    is_default: bool = False  # the spec did not choose the population
    doubts: list[Doubt] = []
    faults: list[DataFault] = []
    timing: Timing | None = None
    # A negative control is known to have no effect. One that is made up is no headline.
    negative_control: Literal["made up", "real"] | None = None

    @property
    def uses_window(self) -> bool:
        return self.population == "active" and not self.pacing


class Outcome(Stored):
    name: str
    column: str | None = None  # the table's, where it is not the name
    # A ratio is two outcomes of the same name, the denominator straight after the numerator.
    ratio_part: Literal["numerator", "denominator"] | None = None
    unavailable: Doubt | None = None  # why it can't be estimated
    doubts: list[Doubt] = []  # only runs from before 0.4.0 have these
    faults: list[DataFault] = []
    may_hold_codes: bool = False  # the spec has not said which of its values mean missing
    # In an event study: the measure that is added up, less a second one if there is one.
    measures: list[int] = []
    horizon_days: int = 0
    has_curve: bool = False
    is_helper: bool = False  # the action itself, which a design models as it does an outcome

    @property
    def source(self) -> str:
        return self.column or self.name


class SourceColumn(NamedTuple):
    """A column of the user's table, and the features that it became."""

    name: str
    first: int
    width: int
    is_undated: bool = False


class Code(NamedTuple):
    """A column whose many values may each be a group of its own, and the features it became."""

    name: str
    first: int
    width: int
    is_number: bool
    is_hidden: bool = False  # from the models: the design may match on it instead


class Segment(Stored):
    name: str
    levels: list[str]


class Study(Stored):
    design: str = "observational"
    design_keys: dict[str, Any] = {}  # for the design alone to read
    roles: dict[str, str] = {}  # the other columns that the design needs, by their parts
    predicts_everyone: bool = False  # and not just each comparison's takers and controls
    keys: ModelKeys
    n_rows: int
    n_periods: int = 1  # in a panel, a row of the blocks holds so many of the table's
    features: list[str]
    outcomes: list[Outcome]
    comparisons: list[Comparison]
    segments: list[Segment] = []
    # The last features count purchases in the action window. They follow the action in time,
    # so only comparisons that use the window may see them.
    n_window_features: int = 0
    is_placebo: bool = False
    is_list: bool = False  # the rows are customers to decide for, of whom no outcome is known
    may_hold_copies: bool = (
        False  # of whole rows: no id rules that out, and no cluster allows for it
    )
    n_numbers: int = 0  # the leading features that are the user's own numbers
    codes: list[Code] = []  # their values' keys are packed too, as float32 would lose them
    anchors: list[str] = []  # features of past activity, which weights always balance
    unsettled: list[SourceColumn] = []  # the spec has not said that these precede the action
    windows: Windows | None = None
    with_differences: bool = False  # an event study also has a difference in differences

    @property
    def is_weighted(self) -> bool:
        return WEIGHT in self.roles

    @property
    def is_pooled(self) -> bool:
        return self.windows is not None and len(self.windows.as_of) > 1

    def window_arrays(self, comparison: int) -> list[str]:
        """The names in a block of what the comparison's pacing reads."""
        names = ["activity", f"acted/{comparison}", *["window"] * self.is_pooled]
        return names if self.comparisons[comparison].pacing else []

    @property
    def period(self) -> str:
        return LIST if self.is_list else "placebo" if self.is_placebo else "main"

    @property
    def repeats(self) -> int:
        if self.keys.cross_fitting.repeats:
            return self.keys.cross_fitting.repeats
        learners = (self.keys.learner(classifies) for classifies in (False, True))
        if any(family(stage.algorithm, stage.hyperparams) == "spark" for stage in learners):
            return 1
        return 5 if self.n_rows <= 20_000 else 3 if self.n_rows <= 100_000 else 1

    @property
    def n_splits(self) -> int:
        """Training sets in all: one for each fold of each repeat."""
        return self.repeats * FOLDS

    def n_visible(self, comparison: int) -> int:
        """How many of the leading features a comparison may use."""
        hidden = 0 if self.comparisons[comparison].uses_window else self.n_window_features
        return len(self.features) - hidden

    def label_of(self, comparison: int) -> str | None:
        """None where a comparison serves every outcome; otherwise the first one that it serves.

        An outcome with missing values has customers, and so a comparison, of its own.
        """
        outcomes = self.comparisons[comparison].outcomes
        wanted = {k for k, outcome in enumerate(self.outcomes) if not outcome.is_helper}
        serves_all = self.windows or wanted <= set(outcomes)
        return None if serves_all else self.outcomes[outcomes[0]].name

    def heterogeneity(self, comparison: int) -> str:
        wanted = self.comparisons[comparison].headline and not self.is_placebo
        return self.keys.heterogeneity.method if wanted else "none"
