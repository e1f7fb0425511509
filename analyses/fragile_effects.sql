-- Effects that a weak unmeasured confounder could erase, with the placebo beside each.
{{ config(enabled=target.type == 'sparkpy') }}

select
    bounds.analysis_name,
    bounds.as_of,
    action,
    outcome,
    methods.estimate,
    bounds.robustness_value,
    methods.placebo_error,
    methods.placebo_covers_zero
from {{ ref('liftmart_sensitivity_bounds') }} as bounds
inner join {{ ref('liftmart_method_comparison') }} as methods using (run_id, action, outcome)
where methods.method = 'doubly_robust' and bounds.confounder_strength = 0.01
order by bounds.robustness_value
