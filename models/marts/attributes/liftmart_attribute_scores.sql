-- One row for each attribute, as_of and customer.
select {{ liftmart.contract_columns() }}
from {{ ref('liftmart_attribute_scores_history') }}
where is_current
