-- Each campaign's pooled estimate and curve beside what was planted.
with weeks as (
    select
        curve.action,
        sum(planted.effect) as planted,
        bool_and(planted.effect between curve.band_low and curve.band_high) as band_covers,
        max(if(curve.period = 1, curve.running_total, null)) as in_two_weeks
    from effect_curve as curve
    inner join planted_curves as planted
        on curve.action = planted.action and curve.period = planted.week
    where curve.analysis_name = 'campaigns'
    group by curve.action
)

select
    att.action,
    weeks.planted,
    att.estimate,
    att.ci_low,
    att.ci_high,
    weeks.planted between att.ci_low and att.ci_high as covers,
    weeks.band_covers,
    weeks.in_two_weeks,
    att.status
from att
inner join weeks on att.action = weeks.action
where att.analysis_name = 'campaigns'
order by att.action
