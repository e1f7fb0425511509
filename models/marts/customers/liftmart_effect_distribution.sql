-- How the takers' effects are spread, and the share whose interval crosses zero.
{{ liftmart.findings('heterogeneity') }}
