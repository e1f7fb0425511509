"""An event spec's outcomes, and whether the transactions are whole enough to measure each."""

from datetime import timedelta

from pyspark.sql import Row

from liftmart.passes.study import Outcome
from liftmart.spec.analyses import EventSpec

# Shares of the customers' lines that add nothing to an outcome because they have no value.
BLANK_CAUTION, BLANK_HOPELESS = 0.01, 0.1


def outcome_names(spec: EventSpec) -> dict[str, int]:
    """Each outcome's name and horizon."""
    return {f"{kind}_{days}d": days for kind in spec.outcomes for days in spec.horizon_days}


def event_outcome(name: str, horizon: int, window: Row, days: list[Row], n_rows: int) -> Outcome:
    """`days` are the transactions' rows of the model liftmart_days."""
    first_day, end = window["outcome_start"], window["data_complete_through"]
    last_day = first_day + timedelta(horizon - 1)
    if not n_rows:
        return Outcome(name=name, unavailable=f"No customer is known before {window['as_of']}.")
    if last_day > end:
        return Outcome(
            name=name,
            unavailable=f"The {horizon}-day horizon runs to {last_day}, past the end of the data"
            f" on {end}.",
        )
    inside = [day for day in days if first_day <= day["occurred_on"] <= last_day]
    lines = sum(day["n_rows"] - day["n_without_customer"] for day in inside)
    blank, column = sum(day["n_left_out"] - day["n_without_customer"] for day in inside), "amount"
    if name.startswith("profit") and (more := sum(day["n_without_profit"] for day in inside)):
        blank, column = blank + more, "amount or profit" if blank else "profit"
    if blank <= BLANK_CAUTION * lines:
        return Outcome(name=name)
    reason = (
        f"{blank / lines:.0%} of the customers' lines in the outcome window were left out because"
        f" they have no {column}, which understates the effect. Fill it in, if need be with 0."
    )
    if blank > BLANK_HOPELESS * lines:
        return Outcome(name=name, unavailable=reason)
    return Outcome(name=name, doubts=[reason])
