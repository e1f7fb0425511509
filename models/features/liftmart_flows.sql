-- One row for each customer, with what each day added to each measure that an outcome needs.
-- origin is the day of the purchase that a refund reverses, or on which a line's order began.
with run as ({{ liftmart.this_run('liftmart_plan') }}),

windows as ({{ liftmart.this_run('liftmart_windows') }}),

actions as ({{ liftmart.this_run('liftmart_actions') }} and is_purchase and not is_made_up),

own as ({{ liftmart.this_run('liftmart_own_lines') }}),

shared as ({{ liftmart.this_run('liftmart_population') }} and left_out = 'shared'),

span as (
    select
        min(curve_start) as first_day,
        max(outcome_end) as outcome_end
    from windows
),

measures as (select inline(measures) from run),

logged as (
    select /*+ broadcast(span, own, shared), repartition(customer_id) */
        logged.* except (order_id, failed_cast, is_usable),
        {{ liftmart.is_own('logged', 'own') }} as is_own
    from {{ ref('liftmart_stg_transactions') }} as logged
    inner join span on span.first_day <= logged.occurred_on and logged.occurred_on < span.outcome_end
    cross join own
    left anti join shared on logged.customer_id = shared.customer_id
    where logged.is_usable
),

refunds as (
    select
        * except (profit, labels, is_own),
        map_entries(labels) as labels,
        count(*) as n_lines,
        sum(profit) as profit
    from logged
    where amount < 0
    group by all
),

likenesses as (
    select
        refunds.*,
        bought.occurred_on as bought_on,
        bought.is_own,
        coalesce(bought.order_key = refunds.order_key, false) as same_order,
        bought.product_id = refunds.product_id as same_product,
        bought.amount = -refunds.amount as same_amount,
        coalesce(bought.category = refunds.category, false) as same_category,
        bought.amount >= -refunds.amount as is_as_large
    from refunds
    left join logged as bought
        on
            refunds.customer_id = bought.customer_id
            and refunds.occurred_on >= bought.occurred_on
            and bought.amount > 0
),

-- A refund belongs with the purchase that it reverses: the likest, and of those the latest.
traced as (
    select
        customer_id,
        occurred_on,
        labels,
        amount * n_lines as amount,
        profit,
        max(if(
            same_order or same_amount or (is_as_large and coalesce(same_product, same_category)),
            (same_order, same_product, same_amount, same_category, bought_on, is_own),
            null
        )) as likest
    from likenesses
    group by
        customer_id, occurred_on, occurred_at, order_key, product_id, category, labels, amount,
        n_lines, profit
),

lines as (
    select
        customer_id,
        occurred_on,
        labels,
        amount,
        profit,
        is_own,
        false as is_refund,
        if(amount > 0, first(occurred_on) over of_order, occurred_on) as origin,
        amount > 0 and row_number() over of_order = 1 as begins_order
    from logged
    where amount >= 0
    window of_order as (partition by customer_id, order_key order by amount = 0, occurred_on, is_own)
    union all
    select
        customer_id,
        occurred_on,
        map_from_entries(labels) as labels,
        amount,
        profit,
        coalesce(likest.is_own, false) as is_own,
        true as is_refund,
        coalesce(likest.bought_on, occurred_on) as origin,
        false as begins_order
    from traced
),

of_lines as (
    select
        measure,
        purchase_column,
        value
    from measures
    where source = 'transactions'
    union all
    select
        concat('own:', actions.action_number) as measure,
        actions.purchase_column,
        explode(actions.own_values) as value
    from actions
    inner join measures on measures.source = 'own'
),

columns as (select distinct purchase_column from of_lines),

added as (
    select /*+ broadcast(columns, of_lines) */
        lines.* except (labels, amount, profit, begins_order),
        of_lines.measure,
        case of_lines.measure
            when 'orders' then double(lines.begins_order)
            when 'profit' then lines.profit
            else lines.amount
        end as value
    from lines
    cross join columns
    inner join of_lines
        on
            columns.purchase_column <=> of_lines.purchase_column
            and lines.labels[columns.purchase_column] <=> of_lines.value
),

others as (
    select /*+ broadcast(measures) */
        events.customer_id,
        events.occurred_on,
        measures.measure,
        1 as value
    from {{ ref('liftmart_stg_events') }} as events
    inner join measures on measures.source = 'events' and events.event_name = measures.value
    where events.is_usable
    union all
    select /*+ broadcast(measures) */
        given.customer_id,
        given.occurred_on,
        given.measure,
        given.value
    from {{ ref('liftmart_stg_measures') }} as given
    inner join measures on given.measure = measures.measure and given.dated_by = measures.value
    where given.customer_id is not null
),

flows as (
    select * from added
    union all
    select /*+ broadcast(span) */
        others.customer_id,
        others.occurred_on,
        false as is_own,
        false as is_refund,
        others.occurred_on as origin,
        others.measure,
        others.value
    from others
    inner join span on span.first_day <= others.occurred_on and others.occurred_on < span.outcome_end
),

days as (
    select /*+ repartition(customer_id) */ * from flows
    where value != 0
),

totals as (
    select
        * except (value),
        -- Rounding removes the last digits, which depend on the order of the rows.
        round(sum(value), 6) as value
    from days
    group by all
)

select
    customer_id,
    sort_array(collect_list((measure, occurred_on, origin, is_refund, is_own, value))) as flows
from totals
group by customer_id
