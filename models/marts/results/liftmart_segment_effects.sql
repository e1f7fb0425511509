-- The headline effect within each value of each segment. Runs from before 0.3 stored smaller ones.
{{ liftmart.findings('segments', where='found.finding.n_treated >= 10') }}
