-- One row for each raw log and day; a null day holds the rows that have no date.
{{ config(meta={'kinds': ['event', 'attribute']}) }}

with run as ({{ liftmart.this_run('liftmart_plan') }}),

-- Finding every repeat would cost more than the features do, so a long log is sampled by content,
-- which keeps repeats together. A check that can block sees every row.
sampling as (
    select
        if(
            exists(checks, c -> c.check_name = 'repeated_lines' and c.severity = 'block'),
            1e18,
            1e6
        ) as n_rows
    from run
),

lines as (
    select
        'transactions' as source_name,
        occurred_on,
        occurred_at,
        customer_id is null as lacks_customer,
        amount is null as lacks_value,
        profit is null as lacks_profit,
        is_usable,
        failed_cast,
        amount < 0 as is_negative,
        if(amount > 0, ln(amount), null) as log_amount,
        xxhash64(customer_id, occurred_at, order_id, product_id, category, amount) as line_hash,
        (select count(*) from {{ ref('liftmart_stg_transactions') }}) as n_in_log
    from {{ ref('liftmart_stg_transactions') }}
    union all
    select
        'events' as source_name,
        occurred_on,
        occurred_at,
        customer_id is null as lacks_customer,
        event_name is null as lacks_value,
        false as lacks_profit,
        is_usable,
        failed_cast,
        false as is_negative,
        null as log_amount,
        xxhash64(customer_id, occurred_at, event_name) as line_hash,
        (select count(*) from {{ ref('liftmart_stg_events') }}) as n_in_log
    from {{ ref('liftmart_stg_events') }}
),

sampled as (
    select
        *,
        bigint(1 + n_in_log / (select max(sampling.n_rows) from sampling)) as one_in,
        if(is_usable and line_hash % one_in = 0, line_hash, null) as sampled_hash
    from lines
)

select
    source_name,
    occurred_on,
    count(*) as n_rows,
    max(occurred_at) as last_at,
    count_if(lacks_customer) as n_without_customer,
    count_if(lacks_value) as n_without_value,
    count_if(is_usable and lacks_profit) as n_without_profit,
    count_if(not is_usable) as n_left_out,
    count_if(failed_cast) as n_failed_casts,
    count_if(is_negative) as n_negative,
    round(avg(log_amount), 6) as mean_log_amount,
    least(max(one_in) * (count(sampled_hash) - count(distinct sampled_hash)), count(*) - 1)
        as n_repeated,
    max(one_in) > 1 as repeats_are_estimated
from sampled
group by source_name, occurred_on
