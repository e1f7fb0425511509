-- One row for each check and subject. A check with nothing to measure is listed as skipped.
with run as ({{ liftmart.this_run('liftmart_plan') }}),

listed as (select explode(checks) as setting from run),

settings as (select setting.* from listed),

measures as (
    {{ liftmart.this_run('liftmart_log_measures') }}
    union all
    {{ liftmart.this_run('liftmart_calendar_measures') }}
    union all
    {{ liftmart.this_run('liftmart_id_measures') }}
    union all
    {{ liftmart.this_run('liftmart_unit_measures') }}
),

judged as (
    select
        settings.check_name,
        settings.warn_above,
        settings.fail_above,
        settings.severity,
        measures.observed,
        coalesce(measures.subject, run.analysis_name) as subject,
        coalesce(measures.message, 'There is nothing to measure in this run.') as message
    from settings
    cross join run
    left join measures on settings.check_name = measures.check_name
)

select
    check_name,
    subject,
    observed,
    if(observed > fail_above, fail_above, warn_above) as threshold,
    {{ liftmart.check_status() }} as status,
    severity = 'block' as is_blocking,
    message
from judged
