-- For event specs, how each action's comparison was set up.
with windows as (
    select
        run_id,
        data_complete_through,
        greatest(datediff(as_of, data_start), 0) as history_days
    from {{ ref('liftmart_windows') }}
    where period = 'main'
)

select {{ liftmart.contract_columns() }}
from {{ ref('liftmart_actions') }}
inner join windows using (run_id)
inner join {{ ref('liftmart_published') }} using (run_id)
where is_current
