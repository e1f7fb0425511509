-- How often the negative controls' intervals cover zero, and the bias that they show.
{{ liftmart.findings('negative_control_summary') }}
