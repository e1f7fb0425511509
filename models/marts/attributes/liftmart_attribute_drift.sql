-- One row for each published version: that of the value whose chances moved most.
with drift as (
    select
        *,
        run_id as model_version,
        analysis_name as attribute_name,
        observed as psi,
        row_number() over (partition by run_id order by observed desc, subject asc) as place
    from {{ ref('liftmart_check_results') }}
    inner join {{ ref('liftmart_published') }} using (run_id)
    where check_name = 'psi' and get_json_object(spec, '$.attribute_name') is not null
)

select {{ liftmart.contract_columns() }}
from drift
where place = 1
