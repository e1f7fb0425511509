-- Out-of-sample evidence that the ranking of customers by effect is real.
    {{ liftmart.findings('heterogeneity') }}
{{ liftmart.findings('heterogeneity') }}
and found.finding.slope_z is not null
