-- One row for each assigned customer. The arm is what they were assigned, not what they were
-- served: who gets served depends on who visits, which would undo the randomisation.
with assignments as (select * from {{ source('logs', 'assignments') }}),

spend as (
    select
        customer_id,
        sum(if(datediff(occurred_at, assigned_on) between -90 and -1, amount, 0)) as spend_before,
        sum(if(datediff(occurred_at, assigned_on) between 0 and 27, amount, 0)) as spend_after
    from {{ source('logs', 'revenue') }}
    inner join assignments using (customer_id)
    group by customer_id
),

scores as (
    select
        customer_id,
        max_by(score, if(day < assigned_on, (day, model_version), null)) as score_before,
        bool_or(day >= assigned_on and model_version != arm) as got_another_model
    from {{ source('logs', 'prediction_log') }}
    inner join assignments using (customer_id)
    group by customer_id
)

select
    customer_id,
    assignments.arm,
    scores.score_before,
    coalesce(scores.got_another_model, false) as got_another_model,
    coalesce(spend.spend_before, 0) as spend_before,
    coalesce(spend.spend_after, 0) as spend_28d
from assignments
left join spend using (customer_id)
left join scores using (customer_id)
