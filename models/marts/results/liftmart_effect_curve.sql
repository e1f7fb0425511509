-- The effect in each week or month before and after the action.
{{ liftmart.findings('curve') }}
