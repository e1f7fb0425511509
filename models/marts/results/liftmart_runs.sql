-- One row for each run, whatever became of it.
with events as (
    select
        *,
        max(if(event = 'published', recorded_at, null)) over (partition by run_id) as published_at,
        bool_or(is_shown) over (partition by run_id) as is_current,
        row_number() over (partition by run_id order by commit_number desc) as recency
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
    spec_file,
    spec,
    input_fingerprint,
    code_version,
    format_version,
    started_at,
    recorded_at as finished_at,
    published_at
from events
where recency = 1
