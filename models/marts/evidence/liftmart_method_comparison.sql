-- Each method beside the headline: agreement, interval width and placebo error.
with methods as (
    select
        *,
        max(if(is_headline, struct(estimate, std_error, ci_low, ci_high), null)) over (
            partition by run_id, action, outcome
        ) as headline
    from {{ ref('liftmart_att_by_method') }}
),

with_limits as (
    select
        methods.*,
        greatest(
            2 * methods.std_error,
            2 * methods.headline.std_error,
            0.05 * abs(methods.headline.estimate)
        ) as allowed_gap
    from methods
)

select
    methods.run_id,
    methods.analysis_name,
    methods.as_of,
    methods.published_at,
    methods.action,
    methods.outcome,
    methods.method,
    methods.estimate,
    methods.estimate - methods.headline.estimate as gap_from_headline,
    (methods.estimate - methods.headline.estimate) / methods.headline.std_error
        as gap_in_std_errors,
    methods.ci_low <= methods.headline.ci_high
    and methods.ci_high >= methods.headline.ci_low as intervals_overlap,
    methods.ci_high - methods.ci_low as interval_width,
    abs(placebo.estimate) as placebo_error,
    placebo.ci_low <= 0 and placebo.ci_high >= 0 as placebo_covers_zero,
    abs(methods.estimate - methods.headline.estimate) <= methods.allowed_gap as agrees,
    methods.allowed_gap
from with_limits as methods
left join {{ ref('liftmart_placebo_effects') }} as placebo
    on
        methods.run_id = placebo.run_id
        and methods.action = placebo.action
        and methods.outcome = placebo.outcome
        and methods.method = placebo.method
