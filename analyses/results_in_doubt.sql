-- Which results need a second look, and why.
{{ config(enabled=target.type == 'sparkpy') }}

select
    analysis_name,
    as_of,
    action,
    outcome,
    estimate,
    n_treated,
    status,
    status_reason
from {{ ref('liftmart_att') }}
where status != 'ok'
order by analysis_name, as_of, action, outcome
