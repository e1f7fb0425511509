-- One row for each run that was ever published. The ledger is read once, so a query that runs
-- while a build commits sees the old runs or the new ones, never a mixture.
with events as (
    select
        *,
        bool_or(event = 'withdrawn') over (partition by run_id) as is_withdrawn
    from {{ ref('liftmart_ledger') }}
),

latest as (
    select
        *,
        max(
            if(event = 'retired' or (event = 'published' and not is_withdrawn), commit_number, null)
        ) over (partition by analysis_name, as_of) as deciding_commit
    from events
)

select
    run_id,
    analysis_name,
    as_of,
    is_withdrawn,
    max(recorded_at) as published_at,
    bool_or(commit_number <=> deciding_commit) as is_current
from latest
where event = 'published'
group by run_id, analysis_name, as_of, is_withdrawn
