-- One row for each period and customer who bought or returned anything in its outcome window.
-- The window starts when the action window ends, so an action's own purchase is not its effect.
with run as ({{ liftmart.this_run('liftmart_plan') }}),

windows as ({{ liftmart.this_run('liftmart_windows') }}),

horizons as (select explode(horizon_days) as n_days from run),

-- One shuffle by customer serves every grouping below.
lines as (
    select /*+ broadcast(windows), repartition(customer_id) */
        windows.period,
        logged.customer_id,
        logged.amount,
        logged.profit,
        if(logged.amount > 0, logged.order_key, null) as order_key,
        datediff(logged.occurred_on, windows.outcome_start) as days_in
    from {{ ref('liftmart_stg_transactions') }} as logged
    inner join windows
        on windows.outcome_start <= logged.occurred_on and logged.occurred_on < windows.outcome_end
    where logged.is_usable
),

totals as (
    select /*+ broadcast(horizons) */
        lines.period,
        lines.customer_id,
        horizons.n_days,
        -- Rounding removes the last digits, which depend on the order of the rows.
        round(sum(lines.amount), 6) as spend,
        round(coalesce(sum(lines.profit), 0), 6) as profit,
        count(distinct lines.order_key) as n_orders
    from lines
    inner join horizons on lines.days_in < horizons.n_days
    group by lines.period, lines.customer_id, horizons.n_days
)

select
    period,
    customer_id,
    map_from_entries(flatten(collect_list(array(
        (concat('spend_', n_days, 'd'), double(spend)),
        (concat('orders_', n_days, 'd'), cast(n_orders as double)),
        (concat('profit_', n_days, 'd'), double(profit))
    )))) as outcomes
from totals
group by period, customer_id
