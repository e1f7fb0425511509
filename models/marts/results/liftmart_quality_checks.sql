-- One row for each published or blocked run, check and subject.
select {{ liftmart.contract_columns(status='results.status') }}
from {{ ref('liftmart_check_results') }} as results  -- noqa: AL05
inner join {{ ref('liftmart_runs') }} using (run_id)
