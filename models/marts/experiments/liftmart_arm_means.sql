-- The mean or rate that each arm of an experiment would give if everyone got it.
{{ liftmart.findings('arm_means') }}
