-- What changed between any two runs. By default, the first and the last that were published:
-- dbt compile --select between_two_runs --vars '{liftmart_old_run: ID, liftmart_new_run: ID}'
{{ config(enabled=target.type == 'sparkpy') }}

with history as (select * from {{ ref('liftmart_att_history') }}),

chosen as (
    select
        coalesce(
            nullif({{ liftmart.literal(var('liftmart_old_run', '') | string) }}, ''),
            min_by(run_id, published_at)
        ) as old_run,
        coalesce(
            nullif({{ liftmart.literal(var('liftmart_new_run', '') | string) }}, ''),
            max_by(run_id, published_at)
        ) as new_run
    from history
)

select
    action,
    outcome,
    max(if(run_id = old_run, estimate, null)) as old_estimate,
    max(if(run_id = new_run, estimate, null)) as new_estimate,
    max(if(run_id = old_run, status, null)) as old_status,
    max(if(run_id = new_run, status, null)) as new_status
from history
inner join chosen on history.run_id in (chosen.old_run, chosen.new_run)
group by action, outcome
order by abs(new_estimate - old_estimate) desc nulls last
