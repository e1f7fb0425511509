-- One row for each planned run and measure of lateness, as of the start of the latest build.
{{ config(materialized='view') }}

with latest as (
    select
        run.run_id,
        run.started_at,
        any_value(run.checks) as checks,
        max(days.last_at) as last_at,
        max(days.occurred_on) as last_day,
        7 - count_if(datediff(run.started_at, days.occurred_on) between 1 and 7) as n_missing,
        -- Nobody is waiting for more of a historical extract.
        run.data_complete_through is null
        and datediff(run.started_at, max(days.occurred_on)) <= 30 as is_live
    from {{ ref('liftmart_days') }} as days
    inner join {{ ref('liftmart_plan') }} as run on days.run_id = run.run_id
    -- A line dated in the future says nothing of how late the feed is.
    where days.source_name = 'transactions' and days.occurred_on <= date_add(run.started_at, 1)
    group by run.run_id, run.started_at, run.data_complete_through
),

measures as (
    select
        run_id,
        checks,
        is_live,
        inline(array(
            (
                'yesterday_loaded',
                cast({{ liftmart.hours_awaited('last_day', 'started_at') }} as double),
                format_string('The last day with transactions is %s.', string(last_day))
            ),
            (
                'stream_lag',
                cast({{ liftmart.minutes_behind('last_at', 'started_at') }} as double),
                format_string('The last transaction was at %s UTC.', string(last_at))
            ),
            (
                'recent_partitions',
                cast(n_missing as double),
                format_string('%d of the last 7 days have no transactions.', n_missing)
            )
        )) as (check_name, observed, message)
    from latest
),

with_settings as (
    select
        run_id,
        check_name,
        if(is_live, observed, null) as observed,
        if(is_live, message, 'The data is a historical extract.') as message,
        inline(filter(checks, setting -> setting.check_name = check_name))
            as (setting_name, warn_above, fail_above, severity)
    from measures
)

select
    run_id,
    check_name,
    observed,
    message,
    {{ liftmart.check_status() }} as status,
    severity = 'block' as is_blocking
from with_settings
