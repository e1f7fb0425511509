-- What the offer did to the action and to the outcome.
{{ liftmart.findings('first_stage') }}
