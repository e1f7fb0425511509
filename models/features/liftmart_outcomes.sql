-- One row for each period, window and customer in the cohort with anything in its outcome window.
-- The outcomes start when the action window ends, so an action's own purchase is not its effect.
-- Nor is a later refund of anything that was bought in the action window. Later lines of its
-- orders may be instalments or renewals, so they count, and carried says how much they are.
with cohort as ({{ liftmart.this_run('liftmart_cohort') }}),

windows as ({{ liftmart.this_run('liftmart_windows') }}),

flows as (
    select /*+ broadcast(windows) */
        period,
        window_number,
        cohort.customer_id,
        windows.horizon_days,
        datediff(windows.outcome_start, windows.as_of) as window_days,
        inline(cohort.flows) as (measure, day, origin, is_refund, is_own, value)
    from cohort
    inner join windows using (period, window_number)
),

later as (
    select
        *,
        day - window_days as days_in,
        0 <= origin and origin < window_days as is_of_window
    from flows
    where day >= window_days and not startswith(measure, 'took:')
),

by_horizon as (
    select
        *,
        explode(horizon_days) as n_days
    from later
    where not (is_refund and is_of_window)
),

totals as (
    select
        period,
        window_number,
        customer_id,
        concat(measure, '_', n_days, 'd') as name,
        n_days,
        round(sum(value), 6) as total,
        sum(if(is_of_window, value, 0)) as carried,
        -- Someone is retained if they order in the last third of the horizon.
        measure = 'orders' and 3 * (n_days - max(days_in) - 1) < n_days as is_retained
    from by_horizon
    where days_in < n_days
    group by period, window_number, customer_id, measure, n_days
)

select
    period,
    window_number,
    customer_id,
    map_from_entries(concat(
        collect_list((name, total)),
        collect_list(if(
            is_retained, named_struct('name', concat('retained_', n_days, 'd'), 'total', 1d), null
        ))
    )) as outcomes,
    map_from_entries(collect_list(if(carried > 0, (name, carried), null))) as carried
from totals
group by period, window_number, customer_id
