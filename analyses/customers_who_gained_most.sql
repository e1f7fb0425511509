-- The 100 takers with the largest effect of each action, where effects are shown to vary.
{{ config(enabled=target.type == 'sparkpy') }}

with ranked as (
    select
        htt.*,
        row_number() over (
            partition by run_id, action, outcome order by htt.effect desc, htt.customer_id asc
        ) as place
    from {{ ref('liftmart_htt') }} as htt
    inner join {{ ref('liftmart_effect_distribution') }} as spread using (run_id, action, outcome)
    where spread.effects_vary
)

select * from ranked
where place <= 100
order by analysis_name, as_of, action, outcome, place
