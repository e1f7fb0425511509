-- One row for each run, whatever became of it.
with events as (
    select
        *,
        max(if(event = 'published', recorded_at, null)) over (partition by run_id) as published_at,
        row_number() over (partition by run_id order by commit_number desc) as recency
    from {{ ref('liftmart_ledger') }}
    where event != 'retired'
)

select
    events.run_id,
    events.analysis_name,
    events.as_of,
    events.event as status,
    if(
        events.event = 'published' and events.reason is not null,
        'published with warnings',
        events.event
    ) as verdict,
    events.reason as status_reason,
    coalesce(published.is_current, false) as is_current,
    events.spec_file,
    events.spec,
    events.input_fingerprint,
    events.code_version,
    events.format_version,
    events.started_at,
    events.recorded_at as finished_at,
    events.published_at
from events
left join {{ ref('liftmart_published') }} as published on events.run_id = published.run_id
where events.recency = 1
