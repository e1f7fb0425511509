-- Where an action works best and worst. Among many segments, some stand out by chance.
{{ config(enabled=target.type == 'sparkpy') }}

select
    segments.analysis_name,
    segments.as_of,
    action,
    outcome,
    segments.segment,
    segments.segment_value,
    segments.estimate,
    att.estimate as overall_estimate,
    (segments.estimate - att.estimate) / segments.std_error as gap_in_std_errors,
    segments.status
from {{ ref('liftmart_segment_effects') }} as segments
inner join {{ ref('liftmart_att') }} as att using (run_id, action, outcome)
where segments.estimate is not null
order by abs(gap_in_std_errors) desc
