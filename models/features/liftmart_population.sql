-- One row for each period and customer who is seen by the end of its last action window, with the
-- days on which they bought in the windows. Ids that guests share are counted, but not studied.
with run as ({{ liftmart.this_run('liftmart_plan') }}),

windows as ({{ liftmart.this_run('liftmart_windows') }}),

spans as (
    select
        period,
        min(as_of) as first_as_of,
        max(as_of) as last_as_of,
        max(action_end) as action_end
    from windows
    group by period
),

sightings as (
    select
        customer_id,
        occurred_on,
        occurred_at,
        if(amount > 0, order_key, null) as order_key
    from {{ ref('liftmart_stg_transactions') }}
    where is_usable
    union all
    select
        customer_id,
        occurred_on,
        occurred_at,
        null as order_key
    from {{ ref('liftmart_stg_events') }}
    where is_usable
    union all
    -- An undated row could be of someone who joined later, so it does not make them known.
    select
        customer_id,
        to_date(valid_from) as occurred_on,
        valid_from as occurred_at,
        null as order_key
    from {{ ref('liftmart_stg_customers') }}
    where customer_id is not null
),

-- Telling every order apart would take most of this model's time, and the recent ones are enough.
recent as (
    select /*+ broadcast(spans) */
        spans.period,
        sightings.customer_id,
        sightings.occurred_on,
        sightings.occurred_at,
        if(datediff(spans.first_as_of, sightings.occurred_on) <= 60, sightings.order_key, null)
            as order_key,
        if(
            sightings.occurred_on >= spans.first_as_of and sightings.order_key is not null,
            sightings.occurred_on,
            null
        ) as bought_on
    from sightings
    inner join spans on sightings.occurred_on < spans.action_end
),

orders as (
    select
        period,
        customer_id,
        order_key,
        bought_on,
        min(occurred_on) as first_seen,
        min(occurred_at) as bought_at,
        count(order_key) as n_lines
    from recent
    group by period, customer_id, order_key, bought_on
),

seen as (
    select
        period,
        customer_id,
        min(first_seen) as first_seen,
        count(order_key) as n_orders,
        sum(n_lines) as n_lines,
        collect_list(if(bought_on is null, null, (bought_on, bought_at, n_lines))) as orders
    from orders
    group by period, customer_id
),

keen_buyer as (
    select percentile(n_orders, 0.95) as n_orders
    from seen
    where period = 'main' and n_orders > 0
),

-- Guests often share one id. It has far more orders than a keen buyer, or a telling name.
judged as (
    select /*+ broadcast(spans) */
        seen.*,
        case
            when
                seen.n_orders >= greatest(50, 20 * keen_buyer.n_orders)
                or (
                    seen.n_orders >= greatest(20, 3 * keen_buyer.n_orders)
                    and lower(seen.customer_id)
                    rlike '^(0+|-1|9{5,}|cash|unknown|(guest|anonym|walk.?in).*)$'
                )
                then 'shared'
            when seen.first_seen >= spans.last_as_of then 'new'
        end as left_out
    from seen
    inner join spans on seen.period = spans.period
    cross join keen_buyer
),

listed as (
    select distinct populations.customer_id
    from {{ ref('liftmart_stg_populations') }} as populations
    inner join run on populations.population = run.population
)

select judged.*
from judged
cross join run
left join listed on judged.customer_id = listed.customer_id
where run.population is null or listed.customer_id is not null or judged.left_out = 'shared'
