-- One row for each period: the real one, and the placebo, which is the same moved back.
-- Every window includes its first day and excludes its end.
{{ config(meta={'kinds': ['event', 'attribute']}) }}

with run as ({{ liftmart.this_run('liftmart_plan') }}),

days as ({{ liftmart.this_run('liftmart_days') }}),

sales_days as (
    select
        occurred_on,
        n_rows - n_left_out as n_lines,
        unix_seconds(last_at) % 86400 as closed_at,
        datediff(occurred_on, lag(occurred_on) over (order by occurred_on)) as days_since,
        datediff(lead(occurred_on) over (order by occurred_on), occurred_on) as days_until
    from days
    where source_name = 'transactions' and n_rows > n_left_out
),

-- A stretch is a run of days with no pause longer than a long weekend. A day that is a year from
-- any other is a stand-in for "unknown", such as 1970, however many lines it has.
in_stretches as (
    select
        *,
        count_if(days_since > 4) over (order by occurred_on) as stretch
    from sales_days
    where coalesce(least(days_since, days_until), 0) <= 365
),

placed as (
    select
        *,
        least(sum(n_lines) over (order by stretch), sum(n_lines) over (order by stretch desc))
        / sum(n_lines) over () as share_to_its_end
    from in_stretches
),

-- A few mistyped dates, cut off at either end, don't lengthen the log.
closing_times as (
    select * from placed
    where share_to_its_end > 0.002
),

extent as (
    select
        min(occurred_on) as data_start,
        max(occurred_on) as last_day,
        -- The last day is full unless it stops earlier than nine days in ten do.
        max_by(closed_at, occurred_on) >= percentile(closed_at, 0.1) as last_day_is_full
    from closing_times
),

shifts as (select explode(array('main', 'placebo')) as period),

periods as (
    select
        run.lookback_days,
        run.action_window_days,
        array_max(run.horizon_days) as longest_horizon,
        run.data_complete_through,
        shifts.period,
        date_sub(run.as_of, if(shifts.period = 'main', 0, run.placebo_shift_days)) as as_of
    from run
    cross join shifts
    where shifts.period = 'main' or run.placebo_shift_days is not null
)

select
    periods.period,
    periods.as_of,
    periods.lookback_days,
    date_sub(periods.as_of, periods.lookback_days) as lookback_start,
    date_add(periods.as_of, periods.action_window_days) as outcome_start,
    date_add(periods.as_of, periods.action_window_days + periods.longest_horizon) as outcome_end,
    extent.data_start,
    coalesce(
        periods.data_complete_through,
        date_sub(extent.last_day, if(extent.last_day_is_full, 0, 1)),
        date_sub(periods.as_of, 1)
    ) as data_complete_through
from periods
cross join extent
