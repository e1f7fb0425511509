-- The 50 features that differ most between the arms before weighting, and the 50 that do after.
{{ liftmart.findings('balance') }}
