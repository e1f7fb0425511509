-- One row for each measure of the transactions over time.
{{ config(meta={'kinds': ['event', 'attribute']}) }}

with run as ({{ liftmart.this_run('liftmart_plan') }}),

days as ({{ liftmart.this_run('liftmart_days') }} and source_name = 'transactions'),

windows as ({{ liftmart.whole_span() }}),

lateness as ({{ liftmart.this_run('liftmart_lateness') }}),

usable_days as (
    select
        occurred_on,
        n_rows - n_left_out as n_rows
    from days
),

-- A short history is no gap, nor is a horizon past the end of the data: each is said elsewhere.
span as (
    select
        least(windows.as_of, greatest(windows.lookback_start, windows.data_start)) as first_day,
        least(
            date_sub(windows.outcome_end, 1),
            if(run.kind = 'event', windows.data_complete_through, null)
        ) as last_day
    from windows
    cross join run
),

calendar as (
    {{ liftmart.calendar(
        'usable_days', '(select first_day from span)', '(select last_day from span)'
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

changes as ({{ liftmart.volume_changes('open_days') }})

select
    'transaction_gap' as check_name,
    'transactions' as subject,
    cast(coalesce(max(n_days), 0) as double) as observed,
    coalesce(
        concat(
            'There are no transactions for ', max(n_days), ' days running, from ',
            max_by(first_day, (n_days, first_day)), ' to ', max_by(last_day, (n_days, first_day)),
            ', or none with a customer and an amount. If the business was closed, list those days',
            ' in seeds/liftmart_closures.csv.'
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
    observed,
    message
from lateness
