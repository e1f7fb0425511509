-- One row for each period, window and customer in the cohort with a transaction before its as_of:
-- how much they bought, how often and how lately. Pooled windows have histories of different
-- lengths, so a total over more days than there are, days_seen, is scaled up to its span.
{% set spans = {'7d': 7, '30d': 30, '90d': 90, '180d': 180, 'lookback': 'lookback_days'} %}

with cohort as ({{ liftmart.cohort_windows() }}),

span as (select max(as_of) as last_as_of from ({{ liftmart.this_run('liftmart_windows') }})),

-- One shuffle by customer serves the window function, the join and both groupings.
lines as (
    select /*+ broadcast(span), repartition(customer_id) */
        logged.customer_id,
        logged.order_key,
        logged.amount,
        logged.occurred_on
    from {{ ref('liftmart_stg_transactions') }} as logged
    inner join span on logged.occurred_on < span.last_as_of
    where logged.is_usable
),

visits as (
    select
        customer_id,
        order_key,
        occurred_on,
        sum(amount) as spend,
        sum(greatest(-amount, 0)) as refunds,
        count_if(amount > 0) as n_lines
    from lines
    group by customer_id, order_key, occurred_on
),

orders as (
    select
        *,
        -- An order whose lines fall on several days counts once, on the first of them.
        n_lines > 0 and occurred_on = min(if(n_lines > 0, occurred_on, null)) over (
            partition by customer_id, order_key
        ) as is_order
    from visits
),

before as (
    select
        orders.*,
        cohort.period,
        cohort.window_number,
        cohort.lookback_days,
        cohort.days_seen,
        least(cohort.lookback_days, cohort.days_seen) as trend_days,
        datediff(cohort.as_of, orders.occurred_on) as days_ago
    from orders
    inner join cohort
        on orders.customer_id = cohort.customer_id and orders.occurred_on < cohort.as_of
),

totals as (
    select
        period,
        window_number,
        customer_id,
        lookback_days,
        days_seen,
        {% for name, days in spans.items() %}
            sum(if(days_ago <= {{ days }}, spend, 0)) as spend_{{ name }},
            sum(if(days_ago <= {{ days }}, refunds, 0)) as returns_{{ name }},
            sum(if(days_ago <= {{ days }}, n_lines, 0)) as lines_{{ name }},
            count_if(days_ago <= {{ days }} and is_order) as orders_{{ name }},
        {% endfor %}
        min(if(n_lines > 0, days_ago, null)) as recency_days,
        max(days_ago) as tenure_days,
        sum(if(days_ago <= trend_days, if(2 * days_ago <= trend_days, spend, -spend), 0))
            as spend_trend
    from before
    group by period, window_number, customer_id, lookback_days, days_seen
)

select
    period,
    window_number,
    customer_id,
    -- A span as long as the look-back would repeat it, and a longer one would reach past it.
    concat(
        {% for name, days in spans.items() %}
            if(
                '{{ name }}' = 'lookback' or lookback_days > {{ days }},
                array(
                    {% for what in ('spend', 'returns', 'lines', 'orders') %}
                        (
                            '{{ what }}_{{ name }}',
                            round({{ what }}_{{ name }} * greatest({{ days }} / days_seen, 1), 6)
                        ){% if not loop.last %},{% endif %}
                    {% endfor %}
                ),
                array()
            ),
        {% endfor %}
        array(
            ('spend_trend', round(spend_trend * greatest(lookback_days / days_seen, 1), 6)),
            ('spend_per_order', round(spend_lookback / greatest(orders_lookback, 1), 6)),
            ('recency_days', cast(recency_days as double)),
            ('tenure_days', cast(tenure_days as double))
        )
    ) as entries
from totals
