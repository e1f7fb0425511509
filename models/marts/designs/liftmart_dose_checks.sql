-- The range of doses that the data supports.
{{ liftmart.findings('dose_checks') }}
