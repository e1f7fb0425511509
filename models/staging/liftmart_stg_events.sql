-- One row for each raw event.
{% set raw = liftmart.readable(
    liftmart.raw_relation('events'), ['customer_id', 'occurred_at', 'event_name']
) %}

with typed as (
    select
        {{ liftmart.customer_id(raw) }} as customer_id,
        {{ liftmart.typed(raw, 'occurred_at', 'timestamp') }} as occurred_at,
        {{ liftmart.typed(raw, 'event_name', 'string') }} as event_name,
        {{ liftmart.text_map(raw, liftmart.project().label_columns) }} as labels,
        {{ liftmart.failed_cast(raw, 'occurred_at', 'timestamp') }} as failed_cast
    from {{ raw['from'] }}
)

select
    *,
    to_date(occurred_at) as occurred_on,
    customer_id is not null and occurred_at is not null and event_name is not null as is_usable
from typed
