-- The 20 features in which the top and bottom tenth of takers by effect differ most.
{{ liftmart.findings('tenths') }}
