"""The layout of an event spec's study, from the tables that the SQL models built."""

from collections import Counter
from datetime import date, timedelta

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from liftmart.engines.spark.table import SparkTable
from liftmart.errors import SpecError
from liftmart.events.comparisons import Comparisons
from liftmart.events.log_faults import Logs
from liftmart.events.outcomes import Outcomes
from liftmart.events.tables import WINDOW_COUNTS, EventTables
from liftmart.findings import Row
from liftmart.limits import MAX_ACTIONS, MAX_FEATURES, MAX_SEGMENTS, MIN_DESCRIBED_CUSTOMERS
from liftmart.passes.study import Study, Windows
from liftmart.spec.analyses import DEFAULT_DESIGN
from liftmart.tables import survey
from liftmart.tables.layout import Layout
from liftmart.tables.roles import is_named
from liftmart.tables.segments import segment_columns
from liftmart.text import ATTRIBUTE, loosely, plain_name

PAST_ACTIVITY = ["spend_lookback", "orders_lookback", "lines_lookback", "orders_30d"]
MAX_CATEGORY_FEATURES = 2_000
MIN_LATER_DATES = 10  # fewer are slips
REPEATED_ROWS = 100_000  # over all actions; a larger pool gains little from more splits


def _check_actions(actions: list[Row]) -> None:
    real = Counter(action["action"] for action in actions if not action["is_made_up"])
    if not real:
        raise SpecError(
            'actions: no value has as many takers as "*" asks for. Lower min_customers.'
        )
    if (clash := real.most_common(1)[0])[1] > 1:
        raise SpecError(f"actions: two are named {clash[0]!r}. Give one of them another name.")
    if len(actions) > MAX_ACTIONS:
        raise SpecError(
            f"actions: there are more than the limit of {MAX_ACTIONS:,}. Raise min_customers."
        )


def _windows(tables: EventTables, logs: dict[int, Logs]) -> Windows:
    """The placebo has the real windows' numbers, though it may lack the first of them."""
    rows = [logs.get(number, logs[min(logs)]).window for number in range(max(logs) + 1)]
    keys = [(row["cohort_start"], row["schedule"]) for row in rows]
    last_days = {key: row["action_end"] - timedelta(1) for key, row in zip(keys, rows, strict=True)}
    places, seen = {key: i for i, key in enumerate(last_days)}, tables.by_window
    return Windows(
        as_of=[row["as_of"] for row in rows],
        control_shares=[seen[n]["control_share"] if n in seen else 1 for n in range(len(rows))],
        cohort_of=[places[key] for key in keys],
        cohorts=[(first, last) for (first, _), last in last_days.items()],
        curve_period=tables.spec.curve_period,
    )


def event_layout(tables: EventTables, actions: list[Row], logs: dict[int, Logs]) -> Layout:
    """`logs` are by the number of each window."""
    _check_actions(actions)
    spec, window, windows = tables.spec, logs[min(logs)].window, _windows(tables, logs)
    is_pooled, n_rows = len(windows.as_of) > 1, sum(w["n_rows"] for w in tables.by_window.values())
    table = tables.customers(is_pooled)
    n_customers = table.frame.count() if is_pooled and len(table.types) > 1 else n_rows
    cluster = (
        table.resolve(ATTRIBUTE + spec.cluster_column, "cluster_column")
        if spec.cluster_column
        else None
    )
    if cluster:
        survey.check_cluster_sizes(table, cluster, n_customers)
    names = [name for name in table.types if name not in ("customer_id", cluster)]
    undated = _undated(tables)
    later = _dated_later(table, [name for name in names if name in undated], window["as_of"])
    names = [name for name in names if name not in later]
    features = survey.survey_features(table, names, n_customers)
    dense = features.names
    sparse = _sparse_keys(tables.features, MAX_FEATURES - len(dense) - len(WINDOW_COUNTS))
    survey.check_feature_count(len(dense) + len(sparse) + len(WINDOW_COUNTS))
    is_placebo = window["period"] == "placebo"
    own = [name for name in names if name.removeprefix(ATTRIBUTE) in tables.attribute_types]
    chosen = own[:MAX_SEGMENTS]
    if spec.segments is not None and not is_placebo:
        chosen = [table.resolve(ATTRIBUTE + name, "segments") for name in spec.segments]
        for name in set(chosen) & set(later):
            raise SpecError(f"segments: {name.removeprefix(ATTRIBUTE)!r} has dates from as_of on.")
    segments = segment_columns(
        table, [] if is_placebo else chosen, n_customers, bool(spec.segments)
    )

    outcomes = Outcomes(spec, list(logs.values()), n_rows, tables.unseen())
    comparisons = Comparisons(tables, actions, logs, outcomes, is_placebo).all()
    keys = spec.model_keys().model_copy(update={"cluster_column": cluster})
    keys = keys if spec.design == DEFAULT_DESIGN else keys.for_averages()
    costs = spec.targeting.cost_roles if spec.targeting else {}
    paced = [one.timing.window_days for one, _ in comparisons if one.pacing and one.timing]
    study = Study(
        design=spec.design,
        roles={role: _cost_column(table, name) for role, name in costs.items()},
        with_differences="difference_in_differences" in (spec.design, spec.compare_with),
        keys=keys,
        n_rows=n_rows,
        features=[*dense, *sparse.values(), *WINDOW_COUNTS],
        outcomes=outcomes.listed,
        comparisons=[comparison for comparison, _ in comparisons],
        windows=windows,
        segments=[
            s.model_copy(update={"name": s.name.removeprefix(ATTRIBUTE)}) for _, s in segments
        ],
        n_window_features=len(WINDOW_COUNTS),
        is_placebo=is_placebo,
        n_numbers=len(features.numbers),
        codes=features.codes(spec.is_auto),
        anchors=[name for name in PAST_ACTIVITY if name in sparse],
        unsettled=[
            column._replace(name=plain_name(column.name), is_undated=True)
            for column in features.columns
            if column.name in undated
        ],
    )
    if is_pooled and not keys.cross_fitting.repeats:
        repeats = max(1, min(study.repeats, REPEATED_ROWS // max(n_rows * len(actions), 1)))
        folds = keys.cross_fitting.model_copy(update={"repeats": repeats})
        study = study.model_copy(update={"keys": keys.model_copy(update={"cross_fitting": folds})})
    return Layout(
        study=study,
        id_column="customer_id",
        numbers=features.numbers,
        texts=features.texts,
        unused=[*later, *features.unused],
        window_days=max(paced, default=0),
        sparse=list(sparse),
        window=WINDOW_COUNTS,
        segments=[column for column, _ in segments],
        arms=[(number, 1) for _, number in comparisons],
        measures=outcomes.measures,
    )


def _cost_column(table: SparkTable, name: str) -> str:
    own = {loosely(plain_name(column)): column for column in table.types if table.is_number(column)}
    if loosely(name) not in own:
        raise SpecError(f"targeting: the cost {name!r} must be a column of numbers in customers.")
    return own[loosely(name)]


def _undated(tables: EventTables) -> set[str]:
    """The columns of customers that neither a valid_from nor the spec places before as_of."""
    if tables.attributes_are_dated:
        return set()
    own = [name for name in tables.attribute_types if not is_named(name, tables.spec.features)]
    return {ATTRIBUTE + name for name in own}


def _dated_later(table: SparkTable, names: list[str], as_of: date) -> list[str]:
    """Columns such as the day of the last order, or of joining, which give the future away."""
    times = [name for name in names if table.is_time(name) or table.is_text(name)]
    first_day = (as_of - date(1970, 1, 1)).days
    found = table.aggregate([F.count_if(table.days(name) >= first_day) for name in times])
    return [name for name, count in zip(times, found, strict=True) if count >= MIN_LATER_DATES]


def _sparse_keys(features: DataFrame, room: int) -> dict[str, str]:
    """Every behavioural feature, then the categories and events that most customers have.

    Each comes with its name in the marts, which don't name what only a few customers did.
    """
    rows_of = features.select("window_number", F.explode(F.map_keys("features")).alias("key"))
    by_window = rows_of.groupBy("key", "window_number").count()
    keys = by_window.groupBy("key").agg(F.max("count").alias("count"))
    optional = F.col("key").startswith("spend_in:") | F.col("key").startswith("events_")
    ranked = keys.withColumn("optional", optional).orderBy("optional", F.desc("count"), "key")
    rows = ranked.limit(MAX_FEATURES + 1).collect()
    needed = sum(not row["optional"] for row in rows)
    kept = rows[: max(needed, min(room, needed + MAX_CATEGORY_FEATURES))]
    shown = {row["key"]: row["key"] for row in kept}
    rare = [r["key"] for r in kept if r["optional"] and r["count"] < MIN_DESCRIBED_CUSTOMERS]
    shown |= {key: f"{key.partition(':')[0]}:(rare value {i})" for i, key in enumerate(rare, 1)}
    return dict(sorted(shown.items()))
