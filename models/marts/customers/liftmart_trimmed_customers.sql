-- The customers left out of the headline effect because their propensity is extreme.
select {{ liftmart.contract_columns() }}
from {{ ref('liftmart_customer_effects') }}
inner join {{ ref('liftmart_published') }} using (run_id)
where is_current and effect is null
