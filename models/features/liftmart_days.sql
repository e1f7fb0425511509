-- One row for each raw log and day; a null day holds the rows that have no date.
-- depends_on: {{ ref('liftmart_plan') }}
{{ config(meta={'kinds': ['event', 'attribute']}) }}

with lines as (
    select
        'transactions' as source_name,
        occurred_on,
        occurred_at,
        customer_id is null as lacks_customer,
        amount is null as lacks_value,
        is_usable,
        failed_cast,
        amount < 0 as is_negative,
        xxhash64(customer_id, occurred_at, order_id, product_id, category, amount) as line_hash
    from {{ ref('liftmart_stg_transactions') }}
    union all
    select
        'events' as source_name,
        occurred_on,
        occurred_at,
        customer_id is null as lacks_customer,
        event_name is null as lacks_value,
        is_usable,
        failed_cast,
        false as is_negative,
        xxhash64(customer_id, occurred_at, event_name) as line_hash
    from {{ ref('liftmart_stg_events') }}
)

select
    source_name,
    occurred_on,
    count(*) as n_rows,
    max(occurred_at) as last_at,
    count_if(lacks_customer) as n_without_customer,
    count_if(lacks_value) as n_without_value,
    count_if(not is_usable) as n_left_out,
    count_if(failed_cast) as n_failed_casts,
    count_if(is_negative) as n_negative,
    count_if(is_usable) - count(distinct if(is_usable, line_hash, null)) as n_repeated
from lines
group by source_name, occurred_on
