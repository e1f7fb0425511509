-- One row for each period and customer who is known before its as_of, with what they bought
-- in its action window.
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

known as (
    select /*+ broadcast(windows) */
        windows.period,
        sightings.customer_id,
        count(distinct if(sightings.occurred_on >= windows.as_of, sightings.order_key, null))
            as window_orders,
        count(if(sightings.occurred_on >= windows.as_of, sightings.order_key, null)) as window_lines
    from sightings
    inner join windows on sightings.occurred_on < windows.outcome_start
    group by windows.period, windows.as_of, sightings.customer_id
    having min(sightings.occurred_on) < windows.as_of
),

listed as (
    select distinct populations.customer_id
    from {{ ref('liftmart_stg_populations') }} as populations
    inner join run on populations.population = run.population
)

select known.*
from known
cross join run
left join listed on known.customer_id = listed.customer_id
where run.population is null or listed.customer_id is not null
