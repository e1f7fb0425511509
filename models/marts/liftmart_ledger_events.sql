-- One row for each event in the ledger. A mart reads the ledger once, through this, so a query
-- that runs while a build commits sees the old runs or the new ones, never a mixture.
-- The ledger is short, and in one partition it needs no shuffle in any mart.
with ledger as (
    select /*+ coalesce(1) */ * from {{ ref('liftmart_ledger') }}
),

events as (
    select
        *,
        bool_or(event = 'withdrawn') over (partition by run_id) as is_withdrawn
    from ledger
)

select
    *,
    event = 'published' and commit_number <=> max(
        if(event = 'retired' or (event = 'published' and not is_withdrawn), commit_number, null)
    ) over (partition by analysis_name, as_of) as is_shown
from events
