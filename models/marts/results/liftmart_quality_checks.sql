-- One row for each published or blocked run, check and subject.
with runs as (
    select * except (status)
    from {{ ref('liftmart_runs') }}
)

select {{ liftmart.contract_columns() }}
from {{ ref('liftmart_check_results') }}
inner join runs using (run_id)
