-- Out-of-sample evidence that the ranking of customers by effect is real.
{{ liftmart.findings('heterogeneity', where='found.finding.slope_z is not null') }}
