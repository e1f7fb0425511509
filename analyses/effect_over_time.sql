-- How each effect moves from one as_of to the next.
{{ config(enabled=target.type == 'sparkpy') }}

select
    analysis_name,
    action,
    outcome,
    as_of,
    estimate,
    ci_low,
    ci_high,
    estimate - lag(estimate) over (
        partition by analysis_name, action, outcome order by as_of
    ) as change
from {{ ref('liftmart_att') }}
order by analysis_name, action, outcome, as_of
