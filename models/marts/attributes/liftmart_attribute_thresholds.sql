-- One row for each version and value.
{{ liftmart.findings('thresholds', stored_in='liftmart_attribute_fits', history=true) }}
