-- The estimate for each action that is known to do nothing.
{{ liftmart.findings('negative_controls') }}
