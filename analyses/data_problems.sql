-- What the checks found in the runs that the marts show, and in those that they blocked.
{{ config(enabled=target.type == 'sparkpy') }}

select
    analysis_name,
    as_of,
    run_id,
    check_name,
    subject,
    status,
    message
from {{ ref('liftmart_quality_checks') }}
where status in ('warn', 'fail') and (is_current or published_at is null)
order by status, analysis_name, check_name, subject
