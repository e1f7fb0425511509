-- For event specs, how each action's comparison was set up. Older runs lack some columns.
with windows as (
    select
        run_id,
        max(data_complete_through) as data_complete_through,
        greatest(datediff(min(as_of), min(data_start)), 0) as history_days
    from {{ ref('liftmart_windows') }}
    where period = 'main'
    group by run_id
),

later as (
    select
        run_id,
        action,
        double(get_json_object(finding, '$.share_of_controls_taking_later')) as share
    from {{ ref('liftmart_effects') }}
    where kind = 'later_takers'
),

actions as (
    select
        listed.*,
        later.share as later_share,
        coalesce(size(listed.takers_by_window), int(listed.n_takers > 0)) as n_windows
    from {{ ref('liftmart_actions') }} as listed
    left join later on listed.run_id = later.run_id and listed.action = later.action
    where listed.is_made_up is not true
)

select {{ liftmart.contract_columns(
    of_newcomers='coalesce(of_newcomers, false)',
    counts_from_action='coalesce(counts_from_action, false)',
    share_of_controls_taking_later='coalesce(later_share, share_of_controls_taking_later)'
) }}
from actions
inner join windows using (run_id)
inner join {{ ref('liftmart_published') }} using (run_id)
where is_current
