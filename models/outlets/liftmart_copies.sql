-- Stores nothing here. Once the marts are built and tested, it copies them to each place that the
-- profile lists under `publish`.
{% set marts = liftmart.project().marts_to_copy or [] %}
{{ config(
    materialized='liftmart_copying', enabled=marts | length > 0, meta={'concludes': true}
) }}
-- depends_on: {{ ref('liftmart_stg_action_costs') }}
{% for mart in marts %}
    -- depends_on: {{ ref(mart) }}
{% endfor %}

select 1 as copied
