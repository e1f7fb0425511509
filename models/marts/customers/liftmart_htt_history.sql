-- Every published run's effect for each taker kept after trimming, until it is pruned.
with effects as (
    select
        * except (n_takings),
        coalesce(n_takings, 1) as n_takings
    from {{ ref('liftmart_customer_effects') }}
)

select {{ liftmart.contract_columns() }}
from effects
inner join {{ ref('liftmart_published') }} using (run_id)
where took_action and in_overlap
