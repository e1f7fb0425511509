-- Which actions earn more than they cost, even at the low end of the interval.
{{ config(enabled=target.type == 'sparkpy') }}

select
    analysis_name,
    as_of,
    action,
    outcome,
    incremental_profit,
    total_cost,
    return_on_cost,
    return_on_cost_ci_low,
    return_on_cost_ci_low > 0 as surely_pays,
    status
from {{ ref('liftmart_action_value') }}
where return_on_cost is not null
order by return_on_cost_ci_low desc
