-- The headline effect in each action window.
{{ liftmart.findings('cohorts') }}
