-- Predicted against measured effect, for each fifth of the takers by out-of-sample score.
{{ liftmart.findings('calibration') }}
