-- One row for each customer, with what each day added to each measure that an outcome needs,
-- and the days on which they took an action that can be repeated.
-- origin is the day of the purchase that a refund reverses, or on which a line's order began.
with run as ({{ liftmart.this_run('liftmart_plan') }}),

windows as ({{ liftmart.this_run('liftmart_windows') }}),

actions as ({{ liftmart.this_run('liftmart_actions') }} and is_purchase and not is_made_up),

days as ({{ liftmart.this_run('liftmart_days') }}),

repeatable as ({{ liftmart.this_run('liftmart_actions') }} and occurrence = 'any'),

takings as ({{ liftmart.this_run('liftmart_takings') }}),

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
    select /*+ broadcast(span, own, shared) */
        logged.*,
        {{ liftmart.has_mark('logged', 'own.one_offs') }} as is_own
    from {{ ref('liftmart_stg_transactions') }} as logged
    inner join span
        on span.first_day <= logged.occurred_on and logged.occurred_on < span.outcome_end
    cross join own
    left anti join shared on logged.customer_id = shared.customer_id
    where logged.is_usable
),

refunds as (
    select
        customer_id,
        occurred_on,
        occurred_at,
        order_key,
        product_id,
        category,
        amount,
        map_entries(labels) as labels,
        count(*) as n_lines,
        sum(profit) as profit
    from logged
    where amount < 0
    group by all
),

purchases as (
    select * from logged
    where amount > 0 and (select sum(days.n_negative) from days) > 0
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
    left join purchases as bought
        on refunds.customer_id = bought.customer_id and refunds.occurred_on >= bought.occurred_on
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
        if(amount > 0, order_key, null) as order_key,
        date(null) as bought_on
    from logged
    where amount >= 0
    union all
    select
        customer_id,
        occurred_on,
        map_from_entries(labels) as labels,
        amount,
        profit,
        coalesce(likest.is_own, false) as is_own,
        null as order_key,
        coalesce(likest.bought_on, occurred_on) as bought_on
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

by_order as (
    select /*+ broadcast(columns, of_lines) */
        lines.customer_id,
        lines.order_key,
        lines.occurred_on,
        lines.bought_on,
        of_lines.measure,
        bool_and(lines.is_own) as is_own,
        sum(if(of_lines.measure = 'profit', lines.profit, lines.amount)) as value
    from lines
    cross join columns
    inner join of_lines
        on
            columns.purchase_column <=> of_lines.purchase_column
            and lines.labels[columns.purchase_column] <=> of_lines.value
    -- An order is an event's own only if all its lines are.
    group by
        lines.customer_id, lines.order_key, lines.occurred_on, lines.bought_on, of_lines.measure,
        lines.is_own and of_lines.measure != 'orders'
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
    union all
    select /*+ broadcast(repeatable) */
        takings.customer_id,
        takings.occurred_on,
        concat('took:', repeatable.action_number) as measure,
        1 as value
    from takings
    inner join repeatable on takings.action = repeatable.taken_as
),

together as (
    select * from by_order
    union all
    select /*+ broadcast(span) */
        others.customer_id,
        null as order_key,
        others.occurred_on,
        null as bought_on,
        others.measure,
        false as is_own,
        others.value
    from others
    inner join span
        on span.first_day <= others.occurred_on and others.occurred_on < span.outcome_end
),

-- One shuffle by customer serves the window function and both groupings.
entries as (select /*+ repartition(customer_id) */ * from together),

dated as (
    select
        *,
        bought_on is not null as is_refund,
        if(
            order_key is null,
            coalesce(bought_on, occurred_on),
            min(occurred_on) over (partition by customer_id, order_key)
        ) as origin
    from entries
),

totals as (
    select
        customer_id,
        measure,
        occurred_on,
        origin,
        is_refund,
        is_own,
        -- An order counts on its first day. Rounding removes the last digits, which depend on the
        -- order of the rows.
        round(
            sum(if(measure = 'orders', int(order_key is not null and origin = occurred_on), value)),
            6
        )
            as value
    from dated
    group by all
)

select
    customer_id,
    sort_array(collect_list((measure, occurred_on, origin, is_refund, is_own, value))) as flows
from totals
where value != 0
group by customer_id
