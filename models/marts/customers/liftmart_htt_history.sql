-- Every published run's effect for each taker kept after trimming, until it is pruned.
select {{ liftmart.contract_columns(n_takings='coalesce(n_takings, 1)') }}
from {{ ref('liftmart_customer_effects') }}
inner join {{ ref('liftmart_published') }} using (run_id)
where took_action and in_overlap
