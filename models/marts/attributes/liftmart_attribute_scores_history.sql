-- Every published version's score for each customer, until it is pruned.
with scores as (
    select
        *,
        run_id as model_version,
        analysis_name as attribute_name
    from {{ ref('liftmart_attribute_predictions') }}
    inner join {{ ref('liftmart_published') }} using (run_id)
)

select {{ liftmart.contract_columns() }}
from scores
