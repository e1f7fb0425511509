-- With score_all_customers, the effect for eligible customers who are not in htt.
select {{ liftmart.contract_columns() }}
from {{ ref('liftmart_customer_effects') }}
inner join {{ ref('liftmart_published') }} using (run_id)
where is_current and effect is not null and not (took_action <=> true and in_overlap)
