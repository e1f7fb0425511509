-- Each estimate beside the planted effect on the takers that it covers.
with planted as (
    select
        htt.action,
        avg(planted_effects.effect) as planted,
        sqrt(avg(pow(htt.effect - planted_effects.effect, 2))) as customer_rmse
    from htt
    inner join planted_effects
        on
            htt.action = planted_effects.action
            and htt.customer_id = cast(planted_effects.customer_id as string)
    where htt.analysis_name = 'simulated_retailer'
    group by htt.action
)

select
    att.action,
    planted.planted,
    att.estimate,
    att.ci_low,
    att.ci_high,
    planted.planted between att.ci_low and att.ci_high as covers,
    naive.estimate as naive,
    planted.planted between naive.ci_low and naive.ci_high as naive_covers,
    planted.customer_rmse
from att
inner join planted on att.action = planted.action
inner join att_by_method as naive on att.run_id = naive.run_id and att.action = naive.action
where att.analysis_name = 'simulated_retailer' and naive.method = 'naive'
order by att.action
