-- A misspelt row would leave its action with no cost, or with a more general row's.
{{ config(severity='warn', enabled=target.type == 'sparkpy') }}

select costs.*
from {{ ref('liftmart_stg_action_costs') }} as costs
left anti join {{ ref('liftmart_att') }} as att
    on
        coalesce(costs.analysis_name = att.analysis_name, true)
        and coalesce(costs.action = att.action, true)
        and coalesce(costs.outcome = att.outcome, true)
where coalesce(costs.analysis_name, costs.action, costs.outcome) is not null
