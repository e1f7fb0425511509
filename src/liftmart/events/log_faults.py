"""How far the faults of the logs could move each result."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import Any, cast

import numpy as np

from liftmart.doubts import DataFault, Doubt
from liftmart.events.daily_volume import DailyVolume, Shortfall, lasting_jump
from liftmart.text import rounded_number

Row = Any  # a row of a model, read by column name

SIZES = ("share_of_effect", "share_of_correction", "misplaced", "share_of_level")
LATE_START = 7
BLANK_HOPELESS = 0.1  # the share of the customers' lines that have no value
CLOSED = (
    "Load the missing rows. If business really was that slow, list those days in"
    " seeds/liftmart_closures.csv."
)


def _is_of_sales(measure: str) -> bool:
    return not measure.startswith(("events:", "sum:"))


def _odds(share: float) -> float:
    return share / max(1 - share, 0.01)


def _days_of(found: Shortfall) -> str:
    return f"between {found.first_day} and {found.last_day}"


@dataclass(frozen=True)
class Logs:
    """What is known of the raw logs by day, for one window of one run."""

    window: Row  # of the model liftmart_windows
    days: list[Row]  # of liftmart_days
    closures: list[tuple[date, date]]
    shared_share: float = 0.0  # of the lines, under ids that many guests share
    end_is_given: bool = False  # the spec has data_complete_through

    # The first as_of and the last outcome_end, where the run has more windows than this one.
    span: tuple[date, date] | None = None
    _known: dict[Any, Any] = field(default_factory=dict)  # shared by all of them

    def _once[T](self, key: Any, work: Callable[[], T]) -> T:
        if key not in self._known:
            self._known[key] = work()
        return cast(T, self._known[key])

    def _counts(self, source: str) -> dict[date, int]:
        rows = (day for day in self.days if day["source_name"] == source)
        return {day["occurred_on"]: day["n_rows"] - day["n_left_out"] for day in rows}

    def _volume(self, source: str, start: date, end: date) -> DailyVolume:
        """Only the days near the windows count, whatever stray dates the log has."""
        first, last = self.span or (self.window["as_of"], self.window["outcome_end"])
        start, end = max(start, first - timedelta(200)), min(end, last + timedelta(120))
        return self._once(
            source, lambda: DailyVolume.of(self._counts(source), start, end, self.closures)
        )

    @property
    def _sales(self) -> DailyVolume:
        start = self.window["data_start"] or self.window["as_of"]
        return self._volume("transactions", start, self.window["data_complete_through"])

    def _total(self, column: str, first_day: date, last_day: date) -> int:
        rows = (day for day in self.days if day["source_name"] == "transactions")
        inside = (day[column] for day in rows if first_day <= day["occurred_on"] <= last_day)
        return self._once((column, first_day, last_day), lambda: sum(inside))

    def unavailable(self, measure: str, horizon: int, first_day: date) -> Doubt | None:
        """Why the outcome can't be had, in this window and in those from `first_day` on."""
        last_day = self.window["outcome_start"] + timedelta(horizon - 1)
        cover = self.window["tables_cover"].get(measure) if measure.startswith("sum:") else None
        end = cover["end"] if cover else self.window["data_complete_through"]
        if last_day > end:
            return Doubt(
                code="past_the_end",
                message=f"The {horizon}-day horizon runs to {last_day}, past the end of the data on"
                f" {end}. It needs {(last_day - end).days:,} more days.",
                remedy="Choose a shorter horizon or an earlier as_of.",
            )
        if cover and cover["start"] > first_day + timedelta(LATE_START):
            message = (
                f"The outcome's table starts on {cover['start']}, and is needed from {first_day}."
            )
            return Doubt(code="no_data", message=message, remedy="Choose a later as_of.")
        blank = self._blanks(measure, first_day, last_day)
        is_hopeless = _is_of_sales(measure) and blank.share_of_level > BLANK_HOPELESS
        return blank.doubt if is_hopeless else None

    def faults_of_outcome(self, measure: str, horizon: int) -> list[DataFault]:
        first_day = self.window["outcome_start"]
        span = first_day, first_day + timedelta(horizon - 1)
        if not _is_of_sales(measure):
            return list(self._missing_events(*span)) if measure.startswith("events:") else []
        faults = [self._blanks(measure, *span), *self._missing_sales(*span), self._guests(*span)]
        if measure not in ("orders", "retained"):
            faults += [self._repeats(*span), *self._new_units(*span)]
        return [fault for fault in faults if fault.share_of_effect or fault.misplaced]

    def _missing_events(self, *span: date) -> Iterator[DataFault]:
        for gap in self._event_gaps(*span):
            doubt = Doubt(
                code="events_gap",
                message=f"Events seem to be missing {_days_of(gap)}, inside the outcome window."
                " That understates the effect.",
                remedy="Load the missing events, or choose a shorter horizon.",
            )
            yield DataFault(doubt=doubt, share_of_effect=_odds(gap.share))

    def _blanks(self, name: str, *span: date) -> DataFault:
        guests = self._total("n_without_customer", *span)
        blank, column = self._total("n_left_out", *span) - guests, "amount"
        if name == "profit" and (more := self._total("n_without_profit", *span)):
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
        span = first_day, last_day
        if jump := self._once(("jump", span), lambda: lasting_jump(sizes, *span)):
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

    def faults_of_action(self, is_purchase: bool, takers_per_control: float) -> list[DataFault]:
        """Takers who were not recorded count as controls, which dilutes the effect."""
        span = self.window["as_of"], self.window["action_end"] - timedelta(1)

        def dilution(found: Shortfall) -> float:
            return _odds(takers_per_control * _odds(found.share))

        faults = []
        if gap := self._once(("sales", span), lambda: self._sales.gaps(*span)):
            message = (
                f"About {gap.share:.0%} of the action window's transactions seem to be missing,"
                f" {_days_of(gap)}."
            )
            doubt = Doubt(code="sales_gap", message=message, remedy=CLOSED)
            shares = {"share_of_effect": dilution(gap) * is_purchase}
            faults.append(DataFault(doubt=doubt, share_of_correction=_odds(gap.share), **shares))
        for gap in [] if is_purchase or span[0] == span[1] else self._event_gaps(*span):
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

    def _event_gaps(self, *span: date) -> list[Shortfall]:
        def find() -> list[Shortfall]:
            last_day = self.window["data_complete_through"]
            days = [
                day for day, count in self._counts("events").items() if count and day <= last_day
            ]
            if not days:
                return []
            events = self._volume("events", min(days), max(days))
            return [found for found in (events.stop(*span), events.gaps(*span)) if found]

        return self._once(("events", span), find)


def pooled(by_window: list[tuple[float, list[DataFault]]]) -> list[DataFault]:
    """Each kind of fault, by its windows' shares of the takers. The worst window words it."""
    kinds: dict[tuple[str, int], list[tuple[float, DataFault]]] = defaultdict(list)
    for share, faults in by_window:
        for place, fault in enumerate(faults):
            repeats = sum(earlier.doubt.code == fault.doubt.code for earlier in faults[:place])
            kinds[fault.doubt.code, repeats].append((share, fault))
    return [
        max(found, key=lambda one: one[0] * sum(getattr(one[1], n) for n in SIZES))[1].model_copy(
            update={name: sum(share * getattr(f, name) for share, f in found) for name in SIZES}
        )
        for found in kinds.values()
    ]


def carried_over(more_by_outcome: dict[str, float]) -> Iterator[DataFault]:
    """From how much more of it a taker has than a control."""
    for outcome, more in more_by_outcome.items():
        doubt = Doubt(
            code="carried_over",
            message="Lines of orders that were placed in the action window make up about"
            f" {rounded_number(more)} of the effect. If they are instalments or late shipments,"
            " that is only delayed money.",
            remedy="Date such lines by their order. If they are renewals, give each its own"
            " order_id.",
        )
        yield DataFault(doubt=doubt, outcome=outcome, amount=more)
