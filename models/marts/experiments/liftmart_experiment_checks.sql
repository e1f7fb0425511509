-- How sound and how sensitive an experiment is, for each arm and outcome.
{{ liftmart.findings('experiment_checks') }}
