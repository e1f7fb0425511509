-- One row for each published version.
with drift as (
    select
        *,
        run_id as model_version,
        analysis_name as attribute_name,
        observed as psi
    from {{ ref('liftmart_check_results') }}
    inner join {{ ref('liftmart_published') }} using (run_id)
    where check_name = 'psi' and get_json_object(spec, '$.attribute_name') is not null
)

select {{ liftmart.contract_columns() }}
from drift
