"""The rows of liftmart_windows. Every window includes its first day and excludes its end."""

from collections import Counter
from datetime import date, timedelta
from itertools import pairwise
from statistics import median

import pyarrow as pa
from pyspark.sql import functions as F

from liftmart.engines.spark.frames import Dataset, arrow_schema
from liftmart.errors import SpecError
from liftmart.events.extent import Extent, extent_of
from liftmart.events.windows import LEAST_HISTORY, Calendar, Window
from liftmart.findings import Row
from liftmart.inference.periods import days_before
from liftmart.limits import MAX_ACTIONS
from liftmart.passes.study import LIST
from liftmart.spec.events import EventSpec
from liftmart.warehouse.run import Run, read_runs

SCHEMA = """
    period string, window_number int, schedule string, actions array<string>, as_of date,
    cohort_start date, shift_days int, lookback_days int, lookback_start date, days_seen int,
    curve_start date, action_end date, outcome_start date, outcome_end date,
    horizon_days array<int>, data_start date, data_complete_through date,
    tables_cover map<string, struct<start date, `end` date>>
"""
MAX_COHORTS = 60  # of one schedule; more windows than this are reported by month


def _event_days(spec: EventSpec, events: Dataset) -> dict[str, Counter[date]]:
    """For the events whose dates could decide the windows: the commonest, if there are many."""
    asked = [a for a in spec.all_actions if a.event and (spec.pools or a.counts_from_action)]
    if not asked:
        return {}
    names = [name for action in spec.all_actions for name in action.event or []]
    is_named = F.col("event_name").isin(names)
    rows = events.frame.where(F.col("is_usable") & (is_named | F.lit("*" in names)))
    days = rows.groupBy("event_name", "occurred_on").count()
    named = days.groupBy("event_name").agg(
        F.sum("count").alias("size"), F.collect_list(F.struct("occurred_on", "count")).alias("days")
    )
    ranked = named.orderBy(~is_named, F.desc("size"), "event_name").limit(len(names) + MAX_ACTIONS)
    return {row["event_name"]: Counter(dict(row["days"])) for row in ranked.collect()}


def _tables_cover(spec: EventSpec, measures: Dataset) -> dict[str, Extent]:
    """A table by week or month covers the days up to its next date."""
    found = {}
    for measure in (measure for measure in spec.measures if measure.table):
        rows = measures.where(measure=measure.counted, dated_by=measure.dated_by).frame
        days = sorted(day for (day,) in rows.dropna().select("occurred_on").distinct().collect())
        if not days:
            raise SpecError(
                f"outcomes: {measure.table} has no row with an id, a date and a number."
            )
        step = int(median([(after - day).days for day, after in pairwise(days)] or [1]))
        found[measure.counted] = Extent(days[0], days[-1] + timedelta(step - 1))
    return found


def _row(run: Run, log: Extent | None, window: Window, horizons: list[int]) -> Row:
    through = run["data_complete_through"] or (log.end if log else window.as_of - timedelta(1))
    return {
        "period": "main",
        "window_number": 0,
        "schedule": window.schedule,
        "actions": window.actions,
        "as_of": window.as_of,
        "shift_days": 0,
        "lookback_days": run["lookback_days"],
        "lookback_start": window.as_of - timedelta(run["lookback_days"]),
        "action_end": window.action_end,
        "outcome_start": window.outcome_start,
        "outcome_end": window.outcome_start + timedelta(max(horizons)),
        "horizon_days": horizons,
        "data_start": log and log.start,
        "data_complete_through": through,
    }


def _calendar(
    run: Run, spec: EventSpec, log: Extent | None, events: Dataset, covered: list[Extent]
) -> Calendar:
    if log is None and not spec.dates:
        raise SpecError("transactions has no line with a customer, a time and an amount.")
    log = log or Extent(spec.dates[0], spec.dates[0])
    end = min([spec.data_complete_through or log.end, *(table.end for table in covered)])
    not_before = [used["as_of"] for used in run["predicted"]]
    not_before += [table.start - timedelta(spec.action_window_days) for table in covered]
    counts = _event_days(spec, events)
    return Calendar(spec, log._replace(end=end), counts, max(not_before, default=date.min))


def _event_rows(run: Run, log: Extent | None, events: Dataset, measures: Dataset) -> list[Row]:
    spec = EventSpec.model_validate_json(run["spec"])
    covered = _tables_cover(spec, measures)
    found, horizons = _calendar(run, spec, log, events, list(covered.values())).choose()
    try:
        shift = spec.placebo_shift(max(horizons))
    except ValueError as error:
        raise SpecError(str(error)) from None
    sizes = Counter(window.schedule for window in found)
    before = max(days_before(horizon, spec.curve_period) for horizon in horizons)

    def row(number: int, window: Window, back: int) -> Row:
        as_of, is_many = window.as_of - timedelta(back), sizes[window.schedule] > MAX_COHORTS
        return _row(run, log, window._replace(as_of=as_of), horizons) | {
            "period": "placebo" if back else "main",
            "window_number": number,
            "cohort_start": as_of.replace(day=1) if is_many else as_of,
            "shift_days": back,
            "days_seen": max((as_of - log.start).days, 1) if log and len(found) > 1 else None,
            "curve_start": as_of - timedelta(before),
            "tables_cover": {name: days._asdict() for name, days in covered.items()},
        }

    rows = [row(number, window, 0) for number, window in enumerate(found)]
    if shift:
        moved = [row(number, window, shift) for number, window in enumerate(found)]
        least = min(LEAST_HISTORY, spec.lookback_days)
        rows += [one for one in moved if (one["days_seen"] or 0) >= least] or moved[-1:]
    if spec.targeting:  # today's customers get features as a window's do, and nothing follows
        today = rows[0]["data_complete_through"] + timedelta(1)
        last = row(0, Window(today, "regular", 0, []), 0)
        rows.append(last | {"period": LIST, "outcome_end": rows[0]["outcome_end"]})
    return rows


def windows(plan: Dataset, days: Dataset, events: Dataset, measures: Dataset) -> pa.Table:
    rows = []
    for run in read_runs(plan):
        log = extent_of(days.records())
        if run["kind"] == "event":
            rows += _event_rows(run, log, events, measures)
        elif run["as_of"]:  # an attribute has no action and no outcome, so just the look-back
            rows.append(_row(run, log, Window(run["as_of"], "regular", 0, []), [0]))
    return pa.Table.from_pylist(rows, arrow_schema(SCHEMA))
