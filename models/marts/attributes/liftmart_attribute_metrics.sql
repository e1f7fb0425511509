-- One row for each version and learner, and for the chosen learner without each family.
{{ liftmart.findings('metrics', stored_in='liftmart_attribute_fits', history=true) }}
