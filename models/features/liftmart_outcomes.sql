-- One row for each period and customer who bought or returned anything in its outcome window.
-- The window starts when the action window ends, so an action's own purchase is not its effect.
-- Nor is a later refund of anything that was bought in the action window. Later lines of its
-- orders may be instalments or renewals, so they count, and carried says how much they are.
with run as ({{ liftmart.this_run('liftmart_plan') }}),

windows as ({{ liftmart.this_run('liftmart_windows') }}),

shared as ({{ liftmart.this_run('liftmart_population') }} and left_out = 'shared'),

horizons as (select explode(horizon_days) as n_days from run),

logged as (
    select /*+ broadcast(windows) */
        windows.period,
        logged.customer_id,
        logged.occurred_at,
        logged.order_key,
        logged.product_id,
        logged.category,
        logged.amount,
        logged.profit,
        datediff(logged.occurred_on, windows.outcome_start) as days_in
    from {{ ref('liftmart_stg_transactions') }} as logged
    inner join windows
        on windows.as_of <= logged.occurred_on and logged.occurred_on < windows.outcome_end
    where logged.is_usable
),

begun_in_window as (
    select distinct
        period,
        customer_id,
        order_key
    from logged
    where days_in < 0 and amount > 0
),

refunds as (
    select
        * except (profit),
        count(*) as n_lines,
        sum(profit) as profit
    from logged
    left anti join shared using (period, customer_id)
    where amount < 0 and days_in >= 0
    group by period, customer_id, occurred_at, order_key, product_id, category, amount, days_in
),

likenesses as (
    select
        refunds.*,
        bought.days_in as bought_days_in,
        coalesce(bought.order_key = refunds.order_key, false) as same_order,
        bought.product_id = refunds.product_id as same_product,
        bought.amount = -refunds.amount as same_amount,
        coalesce(bought.category = refunds.category, false) as same_category,
        bought.amount >= -refunds.amount as is_as_large
    from refunds
    left join logged as bought
        on
            refunds.period = bought.period
            and refunds.customer_id = bought.customer_id
            and refunds.days_in >= bought.days_in
            and bought.amount > 0
),

-- A refund belongs with the purchase that it reverses: the likest, and of those the latest.
traced as (
    select
        period,
        customer_id,
        days_in,
        amount * n_lines as amount,
        profit,
        max(if(
            same_order or same_amount or (is_as_large and coalesce(same_product, same_category)),
            (same_order, same_product, same_amount, same_category, bought_days_in),
            null
        )) as likest
    from likenesses
    group by
        period, customer_id, occurred_at, order_key, product_id, category, amount, days_in,
        n_lines, profit
),

counted as (
    select
        period,
        customer_id,
        days_in,
        amount,
        profit,
        if(amount > 0, order_key, null) as order_key
    from logged
    where amount >= 0 and days_in >= 0
    union all
    select
        * except (likest),
        null as order_key
    from traced
    where coalesce(likest.bought_days_in, 0) >= 0
),

-- One shuffle by customer serves every grouping below.
lines as (
    select /*+ repartition(customer_id) */
        counted.*,
        begun_in_window.order_key is not null as is_carried
    from counted
    left join begun_in_window using (period, customer_id, order_key)
),

totals as (
    select /*+ broadcast(horizons) */
        lines.period,
        lines.customer_id,
        horizons.n_days,
        -- Rounding removes the last digits, which depend on the order of the rows.
        round(sum(lines.amount), 6) as spend,
        round(coalesce(sum(lines.profit), 0), 6) as profit,
        count(distinct lines.order_key) as n_orders,
        sum(if(lines.is_carried, lines.amount, 0)) as carried_spend,
        sum(if(lines.is_carried, lines.profit, 0)) as carried_profit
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
    )))) as outcomes,
    map_from_entries(flatten(collect_list(if(carried_spend > 0, array(
        (concat('spend_', n_days, 'd'), double(carried_spend)),
        (concat('profit_', n_days, 'd'), double(carried_profit))
    ), null)))) as carried
from totals
group by period, customer_id
