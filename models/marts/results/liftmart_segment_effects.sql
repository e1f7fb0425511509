-- The headline effect within each value of each segment.
{{ liftmart.findings('segments') }}
