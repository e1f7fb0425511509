-- Where picking customers by their predicted effect beats picking them at random.
{{ config(enabled=target.type == 'sparkpy') }}

select
    analysis_name,
    as_of,
    action,
    outcome,
    top_percent,
    total_effect,
    gain_over_random,
    gain_over_random_ci_low > 0 as beats_random,
    net_profit
from {{ ref('liftmart_targeting_value') }}
order by analysis_name, as_of, action, outcome, top_percent
