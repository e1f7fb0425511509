-- One row for each row of att. Actions overlap, so there is no total over them.
with att as (
    select
        *,
        if(can_be_totalled, n_treated, null) as n_takers,
        -- Only an event spec's outcomes have names whose meaning is known.
        if(as_of is null, null, regexp_extract(outcome, '^(spend|profit)_', 1)) as outcome_kind
    from {{ ref('liftmart_att') }}
),

matched as (
    select
        att.*,
        costs.cost_per_taker as row_cost_per_taker,
        costs.fixed_cost as row_fixed_cost,
        if(costs.outcome is not null or att.outcome_kind = 'spend', costs.margin_rate, null)
            as row_margin_rate,
        4 * int(costs.action is not null) + 2 * int(costs.analysis_name is not null)
        + int(costs.outcome is not null) as specificity
    from att
    left join {{ ref('liftmart_stg_action_costs') }} as costs
        on
            coalesce(costs.analysis_name = att.analysis_name, true)
            and coalesce(costs.action = att.action, true)
            and coalesce(costs.outcome = att.outcome, true)
),

-- Each cell comes from the most specific row of the seed that fills it.
priced as (
    select
        *,
        row_number() over (partition by run_id, action, outcome order by specificity) as nth_match,
        first(row_cost_per_taker, true) over seed_rows as cost_per_taker,
        first(row_fixed_cost, true) over seed_rows as fixed_cost,
        if(outcome_kind = 'profit', 1, first(row_margin_rate, true) over seed_rows) as margin_rate
    from matched
    window seed_rows as (
        partition by run_id, action, outcome order by specificity desc
        rows between unbounded preceding and unbounded following
    )
),

totalled as (
    select
        *,
        if(
            coalesce(cost_per_taker, fixed_cost) is null,
            null,
            coalesce(cost_per_taker, 0) * n_takers + coalesce(fixed_cost, 0)
        ) as total_cost
    from priced
    where nth_match = 1
),

-- An effect that only pulled purchases forward covers its cost for a while, but has not paid back.
covered as (
    select
        totalled.run_id,
        totalled.action,
        totalled.outcome,
        curve.last_day,
        bool_and(
            curve.running_total * totalled.margin_rate * totalled.n_takers >= totalled.total_cost
        )
            over (
                partition by totalled.run_id, totalled.action, totalled.outcome
                order by curve.period desc
            )
            as stays_covered
    from totalled
    inner join {{ ref('liftmart_effect_curve') }} as curve
        on
            totalled.run_id = curve.run_id
            and totalled.action = curve.action
            and totalled.outcome = curve.outcome
    where curve.period >= 0 and totalled.total_cost > 0
),

paybacks as (
    select
        run_id,
        action,
        outcome,
        min(last_day) + 1 as payback_days
    from covered
    where stays_covered
    group by run_id, action, outcome
),

valued as (
    select
        *,
        {% for suffix in ['', '_ci_low', '_ci_high'] %}
            {% set total = (suffix[1:] or 'estimate') ~ ' * n_takers' %}
            {{ total }} as total_effect{{ suffix }},
            100 * lift{{ suffix }} as lift_percent{{ suffix }},
            {{ total }} * margin_rate as incremental_profit{{ suffix }},
            {{ total }} * margin_rate - total_cost as net_profit{{ suffix }},
            try_divide({{ total }} * margin_rate, total_cost) - 1 as return_on_cost{{ suffix }},
        {% endfor %}
        case
            when estimate is null then 'The effect could not be estimated.'
            when n_takers is null then 'Totals need an effect for each taker, and this is not one.'
            when total_cost is null then 'No cost is given in seeds/liftmart_action_costs.csv.'
            when margin_rate is null
                then 'This outcome is not known to be profit, and no margin_rate applies to it.'
            when total_cost = 0 then 'The action costs nothing.'
        end as return_note
    from totalled
)

select {{ liftmart.contract_columns() }}
from valued
left join paybacks using (run_id, action, outcome)
