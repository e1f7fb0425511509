-- One row for each action, outcome and dose. For a dose, cost_per_taker is the cost of one unit.
with curve as ({{ liftmart.findings('dose_response') }}),

prices as (
    select
        run_id,
        action,
        outcome,
        margin_rate,
        cost_per_taker
    from {{ ref('liftmart_action_value') }}
),

valued as (
    select
        *,
        estimate * margin_rate
        - cost_per_taker * (dose - min(dose) over (partition by run_id, action, outcome)) as net
    from curve
    inner join prices using (run_id, action, outcome)
)

select {{ liftmart.contract_columns(
    net_value='net',
    is_best_dose='net = max(net) over (partition by run_id, action, outcome)'
) }}
from valued
