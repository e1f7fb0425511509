-- Which effects stand once the number of actions tried is allowed for.
{{ config(enabled=target.type == 'sparkpy') }}

select
    analysis_name,
    as_of,
    action,
    outcome,
    estimate,
    100 * lift as lift_percent,
    q_value,
    status
from {{ ref('liftmart_att') }}
where q_value < 0.05
order by q_value
