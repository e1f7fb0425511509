"""What each data check means, whether its warning matters, and what to do about it."""

from typing import NamedTuple


class Advice(NamedTuple):
    title: str
    remedy: str
    # The cautions that a result gets if the fault could move it.
    cautions: tuple[str, ...] = ()
    # Said when no result has one of them.
    otherwise: str = "No. It could not move any result by much."


UNSIZED = "liftmart can't tell how much this matters, and it could touch every result."
LATE = "Check the job that loads the transactions, then build again."
SHIFTED = (
    "Find out whether the column's source or meaning changed. If it did, correct it or list it in"
    " exclude_features."
)
REFITTED = "The models were fitted again on the new data, so no result is wrong for this alone."
STALE = "The results hold for the days that are there, but they may be out of date."
LEFT_OUT = ("guest_lines", "missing_rows", "blank_values")

ADVICE = {
    "duplicate_ids": Advice(
        "A customer has more than one row",
        "Keep one row for each customer, and load the table again.",
        otherwise=UNSIZED,
    ),
    "transaction_gap": Advice(
        "Some days have no sales",
        "Load the missing days. If you were closed, list them in seeds/liftmart_closures.csv.",
        ("sales_gap",),
    ),
    "unmatched_ids": Advice(
        "Customer ids don't match between tables",
        "Use the same kind of id in every table, and load them again.",
        otherwise=UNSIZED,
    ),
    "null_keys": Advice(
        "Some rows lack a customer, a time or an amount",
        "If they are guests' orders, there is nothing to do. If not, export them again in full.",
        LEFT_OUT,
    ),
    "rows_left_out": Advice(
        "Some rows could not be used",
        "If you did not expect that, fill in what they lack and load them again.",
        LEFT_OUT,
    ),
    "failed_casts": Advice(
        "Some times or numbers could not be read",
        "Correct those values, and load the table again.",
        LEFT_OUT,
    ),
    "shared_ids": Advice(
        "One id seems to stand for many people",
        "If it is a guest or till account, there is nothing to do, since it is left out.",
        ("guest_lines",),
    ),
    "repeated_lines": Advice(
        "Some lines appear twice",
        "If a file was exported twice, remove the copies. If they are real purchases, keep them.",
        ("repeated_lines", "copied_rows"),
    ),
    "daily_volume": Advice(
        "One day was much busier or quieter than usual",
        "A holiday or a sale needs nothing. If it was neither, check how that day was loaded.",
        ("sales_gap", "late_tail"),
        "It changes no result, since takers and controls went through the same days.",
    ),
    "negative_amounts": Advice(
        "Some lines are returns",
        "If they really are returns, there is nothing to do.",
        otherwise="Every result is of spend after returns, as it should be.",
    ),
    "short_history": Advice(
        "The data starts later than the features look back",
        "Load older data if you have it, or lower lookback_days.",
        otherwise='The results hold, but a "first" action may only be the first in the data.',
    ),
    "events_cover_window": Advice(
        "The events don't cover the whole action window",
        "Load the missing events, or move as_of.",
        ("events_gap",),
    ),
    "undated_attributes": Advice(
        "The customers' details have no date",
        "Add valid_from to customers, or list what an action can change in exclude_features.",
        ("undated_column",),
        "No result changes much with or without these columns.",
    ),
    "yesterday_loaded": Advice("Yesterday's sales have not arrived", LATE, ("late_tail",), STALE),
    "stream_lag": Advice("The latest sale is a while ago", LATE, ("late_tail",), STALE),
    "recent_partitions": Advice("Some recent days are empty", LATE, ("late_tail",), STALE),
    "score_range": Advice(
        "A score is outside 0 to 1",
        "If it is on another scale, there is nothing to do. If not, check how it is made.",
        otherwise="The scale of a feature changes no result.",
    ),
    "dominant_score": Advice(
        "Nearly everyone has the same score",
        "Check whether the job that makes the score fell back to a default.",
        otherwise="If the score is broken, every result lacks what it would have adjusted for.",
    ),
    "percentile_shift": Advice("A feature's usual values moved", SHIFTED, otherwise=REFITTED),
    "bucket_edge_shift": Advice("A feature's deciles moved", SHIFTED, otherwise=REFITTED),
    "null_rate_shift": Advice("A feature is blank more or less often", SHIFTED, otherwise=REFITTED),
    "fill_value_change": Advice("A feature's default value changed", SHIFTED, otherwise=REFITTED),
    "psi": Advice("A feature is spread differently than before", SHIFTED, otherwise=REFITTED),
}
