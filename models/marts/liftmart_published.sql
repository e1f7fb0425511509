-- One row for each run that was ever published.
select
    run_id,
    analysis_name,
    as_of,
    is_withdrawn,
    max(recorded_at) as published_at,
    bool_or(is_shown) as is_current,
    max(spec) as spec,
    max(input_fingerprint) as input_fingerprint,
    max(code_version) as code_version
from {{ ref('liftmart_ledger_events') }}
where event = 'published'
group by run_id, analysis_name, as_of, is_withdrawn
