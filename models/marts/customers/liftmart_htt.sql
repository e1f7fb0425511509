-- The effect for each taker: one row for each analysis, as_of, action, outcome and taker kept after
-- trimming.
select {{ liftmart.contract_columns() }}
from {{ ref('liftmart_htt_history') }}
where is_current
