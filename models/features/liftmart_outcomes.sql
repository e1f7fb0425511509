-- One row for each period and customer who bought or returned anything in its outcome window.
-- The window starts when the action window ends, so an action's own purchase is not its effect.
with run as ({{ liftmart.this_run('liftmart_plan') }}),

windows as ({{ liftmart.this_run('liftmart_windows') }}),

horizons as (select explode(horizon_days) as n_days from run),

orders as (
    select /*+ broadcast(windows) */
        windows.period,
        lines.customer_id,
        lines.order_key,
        datediff(lines.occurred_on, windows.outcome_start) as days_in,
        sum(lines.amount) as amount,
        sum(lines.profit) as profit,
        bool_or(lines.amount > 0) as is_purchase
    from {{ ref('liftmart_stg_transactions') }} as lines
    inner join windows
        on windows.outcome_start <= lines.occurred_on and lines.occurred_on < windows.outcome_end
    where lines.is_usable
    group by windows.period, lines.customer_id, lines.order_key, days_in
),

totals as (
    select /*+ broadcast(horizons) */
        orders.period,
        orders.customer_id,
        horizons.n_days,
        -- Rounding removes the last digits, which depend on the order of the rows.
        round(sum(orders.amount), 6) as spend,
        round(coalesce(sum(orders.profit), 0), 6) as profit,
        count(distinct if(orders.is_purchase, orders.order_key, null)) as n_orders
    from orders
    inner join horizons on orders.days_in < horizons.n_days
    group by orders.period, orders.customer_id, horizons.n_days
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
