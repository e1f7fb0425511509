-- One row for each run, whatever became of it.
with events as (
    select
        *,
        max(if(event = 'published', recorded_at, null)) over (partition by run_id) as published_at,
        bool_or(is_shown) over (partition by run_id) as is_current,
        max_by(event, commit_number) over (partition by run_id) in ('blocked', 'failed')
            as is_unresolved,
        row_number() over (
            partition by run_id order by event = 'superseded' asc, commit_number desc
        ) as recency
    from {{ ref('liftmart_ledger_events') }}
    where event != 'retired'
)

select
    run_id,
    analysis_name,
    as_of,
    event as status,
    if(event = 'published' and reason is not null, 'published with warnings', event) as verdict,
    reason as status_reason,
    is_current,
    is_unresolved,
    spec_file,
    spec,
    input_fingerprint,
    code_version,
    format_version,
    started_at,
    recorded_at as finished_at,
    published_at,
    input_versions
from events
where recency = 1
