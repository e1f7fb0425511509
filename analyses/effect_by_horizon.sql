-- Does an effect keep growing, or was spend only brought forward?
{{ config(enabled=target.type == 'sparkpy') }}

select
    analysis_name,
    as_of,
    action,
    regexp_replace(outcome, '_[0-9]+d$', '') as measure,
    int(regexp_extract(outcome, '([0-9]+)d$')) as horizon_days,
    estimate,
    ci_low,
    ci_high,
    status
from {{ ref('liftmart_att') }}
where as_of is not null
order by analysis_name, as_of, action, measure, horizon_days
