-- One row for each period and customer who is seen by the end of its action window, with what
-- they bought in that window. Those with a reason in left_out are counted, but not studied.
with run as ({{ liftmart.this_run('liftmart_plan') }}),

windows as ({{ liftmart.this_run('liftmart_windows') }}),

sightings as (
    select
        customer_id,
        occurred_on,
        if(amount > 0, order_key, null) as order_key
    from {{ ref('liftmart_stg_transactions') }}
    where is_usable
    union all
    select
        customer_id,
        occurred_on,
        null as order_key
    from {{ ref('liftmart_stg_events') }}
    where is_usable
    union all
    -- An undated row could be of someone who joined later, so it does not make them known.
    select
        customer_id,
        to_date(valid_from) as occurred_on,
        null as order_key
    from {{ ref('liftmart_stg_customers') }}
    where customer_id is not null
),

-- Telling every order apart would take most of this model's time, and the recent ones are enough.
recent as (
    select /*+ broadcast(windows) */
        windows.period,
        sightings.customer_id,
        sightings.occurred_on >= windows.as_of as in_window,
        if(datediff(windows.as_of, sightings.occurred_on) <= 60, sightings.order_key, null)
            as order_key
    from sightings
    inner join windows on sightings.occurred_on < windows.outcome_start
),

orders as (
    select
        period,
        customer_id,
        order_key,
        bool_and(in_window) as is_new,
        count(order_key) as n_lines,
        count(if(in_window, order_key, null)) as window_lines
    from recent
    group by period, customer_id, order_key
),

seen as (
    select
        period,
        customer_id,
        bool_and(is_new) as is_new,
        count(order_key) as n_orders,
        sum(n_lines) as n_lines,
        count_if(window_lines > 0) as window_orders,
        sum(window_lines) as window_lines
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
    select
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
            when seen.is_new then 'new'
        end as left_out
    from seen
    cross join keen_buyer
),

listed as (
    select distinct populations.customer_id
    from {{ ref('liftmart_stg_populations') }} as populations
    inner join run on populations.population = run.population
)

select judged.* except (is_new)
from judged
cross join run
left join listed on judged.customer_id = listed.customer_id
where run.population is null or listed.customer_id is not null or judged.left_out = 'shared'
