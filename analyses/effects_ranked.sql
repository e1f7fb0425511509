-- Which actions pay: the largest effects first, with the naive difference beside each.
{{ config(enabled=target.type == 'sparkpy') }}

select
    att.analysis_name,
    att.as_of,
    att.outcome,
    att.action,
    att.estimate,
    att.ci_low,
    att.ci_high,
    att.q_value,
    naive.estimate as naive_difference,
    att.status,
    att.status_reason
from {{ ref('liftmart_att') }} as att
inner join {{ ref('liftmart_att_by_method') }} as naive
    on att.run_id = naive.run_id and att.action = naive.action and att.outcome = naive.outcome
where naive.method = 'naive'
order by att.analysis_name asc, att.as_of asc, att.outcome asc, att.estimate desc nulls last
