"""An event spec's outcomes, and how far the faults of the logs could move each result."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property
from typing import Any

import numpy as np

from liftmart.doubts import DataFault, Doubt
from liftmart.events.daily_volume import DailyVolume, Shortfall, lasting_jump
from liftmart.passes.study import Outcome
from liftmart.spec.analyses import EventSpec
from liftmart.text import rounded_number

Row = Any  # a row of a model, read by column name

BLANK_HOPELESS = 0.1  # the share of the customers' lines that have no value
CLOSED = (
    "Load the missing rows. If business really was that slow, list those days in"
    " seeds/liftmart_closures.csv."
)


def outcome_names(spec: EventSpec) -> dict[str, int]:
    """Each outcome's name and horizon."""
    return {f"{kind}_{days}d": days for kind in spec.outcomes for days in spec.horizon_days}


def _odds(share: float) -> float:
    return share / max(1 - share, 0.01)


def _days_of(found: Shortfall) -> str:
    return f"between {found.first_day} and {found.last_day}"


@dataclass(frozen=True)
class Logs:
    """What is known of the raw logs by day, for one period of one run."""

    window: Row  # of the model liftmart_windows
    days: list[Row]  # of liftmart_days
    closures: list[tuple[date, date]]
    shared_share: float = 0.0  # of the lines, under ids that many guests share
    end_is_given: bool = False  # the spec has data_complete_through

    def _counts(self, source: str) -> dict[date, int]:
        rows = (day for day in self.days if day["source_name"] == source)
        return {day["occurred_on"]: day["n_rows"] - day["n_left_out"] for day in rows}

    def _volume(self, source: str, start: date, end: date) -> DailyVolume:
        """Only the days near the windows count, whatever stray dates the log has."""
        start = max(start, self.window["as_of"] - timedelta(200))
        end = min(end, self.window["outcome_end"] + timedelta(120))
        return DailyVolume.of(self._counts(source), start, end, self.closures)

    @cached_property
    def _sales(self) -> DailyVolume:
        start = self.window["data_start"] or self.window["as_of"]
        return self._volume("transactions", start, self.window["data_complete_through"])

    def _total(self, column: str, first_day: date, last_day: date) -> int:
        rows = (day for day in self.days if day["source_name"] == "transactions")
        return sum(day[column] for day in rows if first_day <= day["occurred_on"] <= last_day)

    def outcome(self, name: str, horizon: int, n_rows: int) -> Outcome:
        first_day, end = self.window["outcome_start"], self.window["data_complete_through"]
        span = first_day, first_day + timedelta(horizon - 1)
        if not n_rows:
            message = f"No customer is known before {self.window['as_of']}."
            doubt = Doubt(code="no_data", message=message, remedy="Choose a later as_of.")
            return Outcome(name=name, unavailable=doubt)
        if span[1] > end:
            doubt = Doubt(
                code="past_the_end",
                message=f"The {horizon}-day horizon runs to {span[1]}, past the end of the data on"
                f" {end}.",
                remedy="Choose a shorter horizon or an earlier as_of.",
            )
            return Outcome(name=name, unavailable=doubt)
        blank = self._blanks(name, *span)
        if blank.share_of_level > BLANK_HOPELESS:
            return Outcome(name=name, unavailable=blank.doubt)
        faults = [blank, *self._missing_sales(*span), self._guests(*span)]
        faults += (
            [] if name.startswith("orders") else [self._repeats(*span), *self._new_units(*span)]
        )
        return Outcome(name=name, faults=[f for f in faults if f.share_of_effect or f.misplaced])

    def _blanks(self, name: str, *span: date) -> DataFault:
        guests = self._total("n_without_customer", *span)
        blank, column = self._total("n_left_out", *span) - guests, "amount"
        if name.startswith("profit") and (more := self._total("n_without_profit", *span)):
            blank, column = blank + more, "amount or profit" if blank else "profit"
        share = blank / max(self._total("n_rows", *span) - guests, 1)
        doubt = Doubt(
            code="blank_values",
            message=f"{share:.0%} of the customers' lines in the outcome window were left out"
            f" because they have no {column}.",
            remedy="Fill it in, if need be with 0.",
        )
        return DataFault(doubt=doubt, misplaced=share, share_of_level=share)

    def _missing_sales(self, *span: date) -> Iterator[DataFault]:
        end = self.window["data_complete_through"]
        if not self.end_is_given and (tail := self._sales.late_tail(*span)):
            doubt = Doubt(
                code="late_tail",
                message="The last days have far fewer transactions than usual, from"
                f" {tail.first_day}"
                f" on. If the rest have yet to arrive, {tail.share:.0%} of the outcome is missing.",
                remedy="Load them, or choose a shorter horizon. If the fall is real, add"
                f' "data_complete_through": "{end}" to the spec.',
                refuses=True,
            )
            yield DataFault(doubt=doubt, share_of_effect=_odds(tail.share))
        if gap := self._sales.gaps(*span):
            message = (
                f"About {gap.share:.0%} of the outcome window's transactions seem to be missing,"
                f" {_days_of(gap)}. That understates the effect."
            )
            doubt = Doubt(code="sales_gap", message=message, remedy=CLOSED)
            yield DataFault(doubt=doubt, share_of_effect=_odds(gap.share))

    def _repeats(self, *span: date) -> DataFault:
        share = self._total("n_repeated", *span) / max(self._total("n_rows", *span), 1)
        doubt = Doubt(
            code="repeated_lines",
            message=f"{share:.0%} of the lines in the outcome window repeat another. If they are"
            " copies, the effect is overstated.",
            remedy="Remove the copies. If they are real, give each order its own order_id, or add"
            " up an order's identical lines.",
        )
        return DataFault(doubt=doubt, share_of_effect=share)

    def _new_units(self, first_day: date, last_day: date) -> Iterator[DataFault]:
        rows = (day for day in self.days if day["mean_log_amount"] is not None)
        sizes = {day["occurred_on"]: day["mean_log_amount"] for day in rows}
        if jump := lasting_jump(sizes, first_day, last_day):
            day, factor = jump
            doubt = Doubt(
                code="changed_units",
                message=f"From about {day}, inside the outcome window, lines are {factor:.2g}"
                " times their earlier size. If the currency or the unit changed, the effect mixes"
                " two.",
                remedy="Convert the amounts to one unit, with liftmart load --derive.",
            )
            yield DataFault(doubt=doubt, share_of_effect=max(factor, 1 / factor) - 1)

    def _guests(self, *span: date) -> DataFault:
        """A guest may be a customer who did not sign in, and an action can change who does."""
        before = self.window["lookback_start"], self.window["as_of"] - timedelta(1)
        lines = np.maximum([self._total("n_rows", *days) for days in (before, span)], 1)
        unnamed = np.array([self._total("n_without_customer", *days) for days in (before, span)])
        was, share = unnamed / lines + self.shared_share * (1 - unnamed / lines)
        chance = 3 * np.sqrt(max(was, share) * (1 / lines).sum()) if unnamed.any() else 0
        doubt = Doubt(
            code="guest_lines",
            message=f"{share:.0%} of the lines in the outcome window are by guests, against"
            f" {was:.0%}"
            " before as_of. If known customers also buy as guests, some of their spend is not"
            " seen.",
            remedy="Link guest orders to customers, such as by e-mail address. If guests are never"
            " known customers, leave their lines out with liftmart load --where.",
        )
        return DataFault(
            doubt=doubt,
            share_of_effect=_odds(share),
            misplaced=max(abs(share - was) - chance, 0),
            share_of_level=_odds(max(was, share)),
        )

    def faults_of_action(self, action: Row, n_rows: int) -> list[DataFault]:
        """Takers who were not recorded count as controls, which dilutes the effect."""
        span = self.window["as_of"], self.window["outcome_start"] - timedelta(1)
        controls = max(n_rows - action["n_takers"] - action["n_earlier_takers_left_out"], 1)

        def dilution(found: Shortfall) -> float:
            return _odds(action["n_takers"] * _odds(found.share) / controls)

        faults = []
        if gap := self._sales_gap_in_window:
            message = (
                f"About {gap.share:.0%} of the action window's transactions seem to be missing,"
                f" {_days_of(gap)}."
            )
            doubt = Doubt(code="sales_gap", message=message, remedy=CLOSED)
            shares = {"share_of_effect": dilution(gap) * action["is_purchase"]}
            faults.append(DataFault(doubt=doubt, share_of_correction=_odds(gap.share), **shares))
        for gap in [] if action["is_purchase"] else self._event_gaps:
            doubt = Doubt(
                code="events_gap",
                message=f"Events seem to be missing {_days_of(gap)}, inside the action window that"
                f" ends on {span[1]}. Whoever acted then counts as a control, which understates"
                " the effect.",
                remedy="Load the missing events. If there were none, make the action window end"
                " before those days.",
            )
            faults.append(DataFault(doubt=doubt, share_of_effect=dilution(gap)))
        return faults

    @cached_property
    def _sales_gap_in_window(self) -> Shortfall | None:
        return self._sales.gaps(self.window["as_of"], self.window["outcome_start"] - timedelta(1))

    @cached_property
    def _event_gaps(self) -> list[Shortfall]:
        span = self.window["as_of"], self.window["outcome_start"] - timedelta(1)
        last_day = self.window["data_complete_through"]
        days = [day for day, count in self._counts("events").items() if count and day <= last_day]
        if not days:
            return []
        events = self._volume("events", min(days), max(days))
        return [found for found in (events.stop(*span), events.gaps(*span)) if found]


def carried_over(
    action: Row, n_rows: int, totals: dict[int, dict[str, float]]
) -> Iterator[DataFault]:
    """`totals` are by action's number, and -1 for everyone, and then by outcome."""
    takers, own = action["n_takers"], totals.get(action["action_number"], {})
    for outcome, total in totals.get(-1, {}).items() if 0 < takers < n_rows else []:
        more = own.get(outcome, 0) / takers - (total - own.get(outcome, 0)) / (n_rows - takers)
        doubt = Doubt(
            code="carried_over",
            message="Lines of orders that were placed in the action window make up about"
            f" {rounded_number(more)} of the effect. If they are instalments or late shipments,"
            " that is only delayed money.",
            remedy="Date such lines by their order. If they are renewals, give each its own"
            " order_id.",
        )
        yield DataFault(doubt=doubt, outcome=outcome, amount=more)
