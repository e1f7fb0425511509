-- A few rules that stand for the list.
{{ liftmart.findings('policy_rules', stored_in='liftmart_targeting') }}
