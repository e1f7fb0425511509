-- The headline effect: one row for each analysis, as_of, action and outcome.
select {{ liftmart.contract_columns() }}
from {{ ref('liftmart_att_history') }}
where is_current
