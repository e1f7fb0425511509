-- How far an unmeasured confounder of each strength could move the headline effect.
{{ liftmart.findings('sensitivity') }}
