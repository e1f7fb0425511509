-- Each pair of an experiment's arms other than the control, which att covers.
{{ liftmart.findings('arm_contrasts') }}
