-- One row for each measure of the transactions over time.
{{ config(meta={'kinds': ['event', 'attribute']}) }}

with run as ({{ liftmart.this_run('liftmart_plan') }}),

days as ({{ liftmart.this_run('liftmart_days') }} and source_name = 'transactions'),

windows as ({{ liftmart.this_run('liftmart_windows') }} and period = 'main'),

calendar as (
    {{ liftmart.calendar(
        'days',
        '(select greatest(lookback_start, data_start) from windows)',
        '(select least(date_sub(outcome_end, 1), data_complete_through) from windows)'
    ) }}
),

open_days as (
    select calendar.*
    from calendar
    cross join run
    where
        -- An attribute that reads no transactions is not hurt by their gaps.
        (run.kind = 'event' or array_contains(run.families.source, 'transactions'))
        and size(filter(
            run.closures,
            closed -> calendar.occurred_on between closed.first_day and closed.last_day
        )) = 0
),

gaps as ({{ liftmart.gaps('open_days') }}),

changes as ({{ liftmart.volume_changes('open_days') }}),

latest as (
    select
        run.started_at,
        max(days.last_at) as last_at,
        max(days.occurred_on) as last_day,
        7 - count_if(datediff(run.started_at, days.occurred_on) between 1 and 7) as n_missing,
        -- Nobody is waiting for more of a historical extract.
        run.data_complete_through is null
        and datediff(run.started_at, max(days.occurred_on)) <= 30 as is_live
    from days
    cross join run
    group by run.started_at, run.data_complete_through
),

timeliness as (
    select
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
)

select
    'transaction_gap' as check_name,
    'transactions' as subject,
    cast(coalesce(max(n_days), 0) as double) as observed,
    coalesce(
        concat(
            'There are no transactions for ', max(n_days), ' days running, from ',
            max_by(first_day, (n_days, first_day)), ' to ', max_by(last_day, (n_days, first_day)),
            '. If the business was closed, list those days in seeds/liftmart_closures.csv.'
        ),
        'Every day has transactions.'
    ) as message
from gaps
union all
select
    'daily_volume' as check_name,
    'transactions' as subject,
    max(change) as observed,
    coalesce(
        concat(
            'The largest change from the mean of the 7 days before is ',
            cast(round(100 * max(change)) as bigint), '%, on ',
            max_by(occurred_on, (change, occurred_on)), '.'
        ),
        'There are too few days to compare.'
    ) as message
from changes
union all
select
    check_name,
    'transactions' as subject,
    if(is_live, observed, null) as observed,
    if(is_live, message, 'The data is a historical extract.') as message
from timeliness
