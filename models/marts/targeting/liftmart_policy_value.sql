-- What each way of choosing whom to treat earns.
{{ liftmart.findings('policy_value', stored_in='liftmart_targeting') }}
