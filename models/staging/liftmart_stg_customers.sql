-- One row for each version of a customer. Without valid_from there is one version, always in force.
{% set raw = liftmart.readable(liftmart.raw_relation('customers'), ['customer_id']) %}

select
    {{ liftmart.customer_id(raw) }} as customer_id,
    {{ liftmart.typed(raw, 'valid_from', 'timestamp') }} as valid_from,
    {{ 'valid_from' in raw.columns }} as is_dated,
    {{ liftmart.text_map(raw, liftmart.attribute_names(raw)) }} as attributes,
    {{ liftmart.list_map(raw) }} as lists
from {{ raw['from'] }}
