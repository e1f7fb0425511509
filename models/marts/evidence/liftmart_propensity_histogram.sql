-- Takers and controls by out-of-fold propensity, before trimming.
{{ liftmart.findings('propensity') }}
