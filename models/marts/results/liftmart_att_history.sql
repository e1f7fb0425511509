-- Every published run's headline effect: one row for each run, action and outcome.
{{ liftmart.findings('estimates', history=true, where=liftmart.is_headline('found.finding')) }}
