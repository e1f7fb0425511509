-- One row for each action, outcome and top share of its takers.
with shares as (
    select
        top.*,
        whole.status,
        whole.margin_rate,
        bigint(round(top.share_of_takers * whole.n_treated)) as n_customers,
        whole.total_cost
        - coalesce(whole.cost_per_taker, 0) * (whole.n_treated - n_customers) as cost
    from {{ ref('liftmart_effect_targeting') }} as top
    inner join {{ ref('liftmart_action_value') }} as whole using (run_id, action, outcome)
)

select
    run_id,
    analysis_name,
    as_of,
    published_at,
    action,
    outcome,
    status,
    top_percent,
    {% for suffix in ['', '_ci_low', '_ci_high'] %}
        effect{{ suffix }} * n_customers as total_effect{{ suffix }},
        gain_over_random{{ suffix }} * n_customers as gain_over_random{{ suffix }},
        effect{{ suffix }} * n_customers * margin_rate - cost as net_profit{{ suffix }},
    {% endfor %}
    n_customers
from shares
