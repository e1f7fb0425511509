-- One row for each period and customer with a transaction before its as_of: how much they
-- bought, how often and how lately.
{% set spans = {'7d': 7, '30d': 30, '90d': 90, '180d': 180, 'lookback': 'lookback_days'} %}

with windows as ({{ liftmart.this_run('liftmart_windows') }}),

-- One shuffle by customer serves the window and both groupings.
lines as (
    select /*+ broadcast(windows), repartition(customer_id) */
        windows.period,
        windows.lookback_days,
        logged.customer_id,
        logged.order_key,
        logged.amount,
        datediff(windows.as_of, logged.occurred_on) as days_ago
    from {{ ref('liftmart_stg_transactions') }} as logged
    inner join windows on logged.occurred_on < windows.as_of
    where logged.is_usable
),

visits as (
    select
        period,
        lookback_days,
        customer_id,
        order_key,
        days_ago,
        sum(amount) as spend,
        sum(greatest(-amount, 0)) as refunds,
        count_if(amount > 0) as n_lines
    from lines
    group by period, lookback_days, customer_id, order_key, days_ago
),

orders as (
    select
        *,
        -- An order whose lines fall on several days counts once, on the first of them.
        n_lines > 0 and days_ago = max(if(n_lines > 0, days_ago, null)) over (
            partition by period, customer_id, order_key
        ) as is_order
    from visits
),

totals as (
    select
        period,
        customer_id,
        lookback_days,
        {% for name, days in spans.items() %}
            sum(if(days_ago <= {{ days }}, spend, 0)) as spend_{{ name }},
            sum(if(days_ago <= {{ days }}, refunds, 0)) as returns_{{ name }},
            sum(if(days_ago <= {{ days }}, n_lines, 0)) as lines_{{ name }},
            count_if(days_ago <= {{ days }} and is_order) as orders_{{ name }},
        {% endfor %}
        min(if(n_lines > 0, days_ago, null)) as recency_days,
        max(days_ago) as tenure_days,
        sum(if(days_ago <= lookback_days, if(2 * days_ago <= lookback_days, spend, -spend), 0))
            as spend_trend
    from orders
    group by period, customer_id, lookback_days
)

select
    period,
    customer_id,
    -- A span as long as the look-back would repeat it, and a longer one would reach past it.
    concat(
        {% for name, days in spans.items() %}
            if(
                '{{ name }}' = 'lookback' or lookback_days > {{ days }},
                array(
                    ('spend_{{ name }}', round(spend_{{ name }}, 6)),
                    ('returns_{{ name }}', round(returns_{{ name }}, 6)),
                    ('lines_{{ name }}', cast(lines_{{ name }} as double)),
                    ('orders_{{ name }}', cast(orders_{{ name }} as double))
                ),
                array()
            ),
        {% endfor %}
        array(
            ('spend_trend', round(spend_trend, 6)),
            ('spend_per_order', round(spend_lookback / greatest(orders_lookback, 1), 6)),
            ('recency_days', cast(recency_days as double)),
            ('tenure_days', cast(tenure_days as double))
        )
    ) as entries
from totals
