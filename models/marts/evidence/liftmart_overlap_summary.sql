-- How well the controls cover the takers, how many were trimmed, and the effective sample size.
{{ liftmart.findings('overlap') }}
