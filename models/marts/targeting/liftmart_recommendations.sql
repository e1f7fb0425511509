-- One row for each list and customer.
select {{ liftmart.contract_columns() }}
from {{ ref('liftmart_targeting') }}
inner join {{ ref('liftmart_published') }} using (run_id)
where is_current and kind is null
