-- Whether targeting pays.
{{ liftmart.findings('policy_summary', stored_in='liftmart_targeting') }}
