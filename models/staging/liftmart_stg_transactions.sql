-- One row for each raw line. Rows that can't be used stay here, so that the checks count them.
{% set raw = liftmart.readable(
    liftmart.raw_relation('transactions'), ['customer_id', 'occurred_at', 'amount']
) %}

with typed as (
    select
        {{ liftmart.customer_id(raw) }} as customer_id,
        {{ liftmart.typed(raw, 'occurred_at', 'timestamp') }} as occurred_at,
        {{ liftmart.typed(raw, 'amount', 'double') }} as amount,
        {{ liftmart.typed(raw, 'profit', 'double') }} as profit,
        {{ liftmart.typed(raw, 'order_id', 'string') }} as order_id,
        {{ liftmart.typed(raw, 'category', 'string') }} as category,
        {{ liftmart.typed(raw, 'product_id', 'string') }} as product_id,
        {{ liftmart.text_map(raw, liftmart.project().label_columns) }} as labels,
        {{ liftmart.failed_cast(raw, 'occurred_at', 'timestamp') }}
        or {{ liftmart.failed_cast(raw, 'amount', 'double') }}
        or {{ liftmart.failed_cast(raw, 'profit', 'double') }} as failed_cast
    from {{ raw['from'] }}
)

select
    *,
    to_date(occurred_at) as occurred_on,
    -- Without an order id, a customer's lines at one moment are one order.
    coalesce(order_id, cast(unix_micros(occurred_at) as string)) as order_key,
    customer_id is not null and occurred_at is not null and amount is not null as is_usable
from typed
