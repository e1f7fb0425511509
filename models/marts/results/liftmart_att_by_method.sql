-- The effect by every method: one row for each analysis, as_of, action, outcome and method.
{{ liftmart.findings('estimates') }}
